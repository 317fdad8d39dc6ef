#pragma once

#include <deque>

#include "taper/support/output_file.h"

namespace taper {

/// Files that belong together: none replaces an older one until all are written.
class OutputFiles {
 public:
  /// Write the file before adding the next. Throws an Error if `path` cannot be written.
  Sink& add(std::string path);
  void commit();

 private:
  std::deque<OutputFile> files_;
};

}  // namespace taper
