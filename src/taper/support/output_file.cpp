#include "taper/support/output_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "taper/support/error.h"
#include "taper/support/mapped_file.h"

namespace taper {
namespace {

constexpr mode_t file_mode = 0666;
constexpr const char* open_files = "/proc/self/fd";

std::string resolved(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(::realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : path;
}

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

std::string staging_name(const std::string& folder) {
  static std::atomic<unsigned> count;
  return fmt::format("{}.taper-{}-{}-{}", folder, ::getpid(), std::time(nullptr), count++);
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)), destination_(resolved(path_)) {
  require(!path_.empty(), "cannot write a file with an empty name");
  struct stat old {};
  const bool exists = ::stat(path_.c_str(), &old) == 0;
  require(!exists || !S_ISDIR(old.st_mode), "cannot write {}: it is a folder; give a file name", path_);
  if (exists && !S_ISREG(old.st_mode)) {
    // A device or a pipe must not be replaced: it gets a copy at `commit`.
    file_ = Descriptor(::memfd_create("taper", MFD_CLOEXEC));
    check_call(static_cast<bool>(file_));
    return;
  }
  const std::string folder = folder_of(destination_);
  require(::access(folder.c_str(), F_OK) == 0, "cannot write {}: there is no folder {}", path_, folder);
  staging_ = staging_name(folder);
  // A file with no name vanishes even if the process is killed. Not every file system has them.
  if (::access(open_files, F_OK) == 0) {
    file_ = Descriptor(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, file_mode));
  }
  if (!file_) {
    file_ = Descriptor(::open(staging_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, file_mode));
    check_call(static_cast<bool>(file_));
    staging_exists_ = true;
  }
  if (exists) ::fchmod(file_.get(), old.st_mode & ACCESSPERMS);
}

OutputFile::~OutputFile() {
  if (staging_exists_) ::unlink(staging_.c_str());
}

void OutputFile::write(Bytes bytes) {
  write_all(file_, bytes);
  size_ += bytes.size();
}

SharedBytes OutputFile::contents() { return MappedFile::map(file_, size_, path_); }

void OutputFile::commit() {
  if (staging_.empty()) {
    const Descriptor device(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    check_call(static_cast<bool>(device));
    write_all(device, contents().bytes);
    return;
  }
  stage();
  check_call(std::rename(staging_.c_str(), destination_.c_str()) == 0);
  staging_exists_ = false;
}

void OutputFile::stage() {
  if (staging_.empty() || !file_) return;
  // A network file system may report a full disk only when a descriptor is closed.
  check_call(::close(::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)) == 0);
  if (!staging_exists_) {
    const std::string nameless = fmt::format("{}/{}", open_files, file_.get());
    check_call(::linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, staging_.c_str(), AT_SYMLINK_FOLLOW) == 0);
    staging_exists_ = true;
  }
  file_ = Descriptor();
}

void OutputFile::check_call(bool succeeded) const {
  if (!succeeded) refuse("cannot write {}: {}", path_, std::strerror(errno));
}

void OutputFile::write_all(const Descriptor& file, Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    check_call(count > 0);
    bytes = bytes.subspan(count);
  }
}

void write_file(const std::string& path, std::string_view contents) {
  OutputFile file(path);
  file.write_text(contents);
  file.commit();
}

void make_folder(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string folder = path.substr(0, end);
    struct stat status {};
    if (::mkdir(folder.c_str(), ACCESSPERMS) == 0) continue;
    const int reason = errno;
    require(::stat(folder.c_str(), &status) == 0, "cannot make the folder {}: {}", path, std::strerror(reason));
    require(S_ISDIR(status.st_mode), "cannot make the folder {}: {} is a file", path, folder);
  }
}

}  // namespace taper
