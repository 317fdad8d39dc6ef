#include "taper/support/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "taper/base/limits.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper {
namespace {

/// A page fault also maps the cached pages around it, up to this far away.
constexpr size_t fault_reach = size_t{64} << 10;
/// Dropping less than this saves no memory worth the faults that its neighbours then take.
constexpr size_t least_dropped = size_t{8} << 10;

SharedBytes read_to_end(const Descriptor& file, const std::string& path) {
  std::string text;
  char block[1 << 14];
  while (const ssize_t count = ::read(file.get(), block, sizeof block)) {
    if (count < 0 && errno == EINTR) continue;
    require(count > 0, "cannot read {}: {}", path, std::strerror(errno));
    require(text.size() + count <= limits::piped_bytes, "{} gives more than the limit of {}; save it as a file", path,
            byte_count(limits::piped_bytes));
    text.append(block, count);
  }
  return SharedBytes::copy_of(bytes_of(text));
}

}  // namespace

SharedBytes MappedFile::open(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) refuse("{}: no such file", path);
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) refuse("cannot read {}: {}", path, std::strerror(errno));
  require(!S_ISDIR(status.st_mode), "{} is a folder; expected a file", path);
  if (S_ISFIFO(status.st_mode)) return read_to_end(file, path);
  require(S_ISREG(status.st_mode), "{} is a device; expected a file", path);
  require(static_cast<uint64_t>(status.st_size) <= limits::file_bytes, "{} has {}, and the limit is {}", path,
          byte_count(status.st_size), byte_count(limits::file_bytes));
  // The kernel's own files, such as those in /proc, have contents but no size.
  return status.st_size == 0 ? read_to_end(file, path) : map(file, status.st_size, path);
}

SharedBytes MappedFile::map(const Descriptor& file, size_t size, const std::string& path) {
  if (size == 0) return {};
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) refuse("cannot map {} into memory: {}", path, std::strerror(errno));
  std::shared_ptr<const MappedFile> mapping(new MappedFile(start, size));
  return {{mapping->start_, size}, mapping};
}

MappedFile::~MappedFile() { ::munmap(start_, size_); }

void MappedFile::done_with(Bytes bytes) const {
  const size_t offset = reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(start_);
  if (bytes.size() < least_dropped || offset >= size_) return;
  // The mapping is never written, so dropping a neighbour's pages costs it a minor fault and nothing more.
  const size_t first = (offset - std::min(offset, fault_reach)) / fault_reach * fault_reach;
  const size_t last = std::min(size_, offset + bytes.size() + fault_reach);
  ::madvise(start_ + first, last - first, MADV_DONTNEED);
}

}  // namespace taper
