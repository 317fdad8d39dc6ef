#include "taper/support/output_files.h"

namespace taper {
namespace {

/// An open file has no name, so a kill leaves nothing of it behind. But a process may open only so many.
constexpr size_t most_open = 16;

}  // namespace

Sink& OutputFiles::add(std::string path) {
  if (files_.size() >= most_open) files_[files_.size() - most_open].stage();
  return files_.emplace_back(std::move(path));
}

void OutputFiles::commit() {
  // A name takes room on the disk too.
  for (OutputFile& file : files_) file.stage();
  for (OutputFile& file : files_) file.commit();
}

}  // namespace taper
