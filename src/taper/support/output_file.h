#pragma once

#include <string>
#include <string_view>

#include "taper/support/descriptor.h"
#include "taper/support/sink.h"

namespace taper {

/// A file that appears whole, at `commit`, or not at all. Until then an older file at its path is untouched.
class OutputFile final : public Sink {
 public:
  /// Throws an Error at once if `path` cannot be written, so that no work is wasted.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() override;

  void write(Bytes bytes) override;
  uint64_t size() const override { return size_; }
  SharedBytes contents() override;

  void commit();

 private:
  friend class OutputFiles;

  /// Closes the file under its staging name, unless it is for a device or a pipe. Only `commit` may follow.
  void stage();
  /// Throws an Error with the text of `errno` unless `succeeded`.
  void check_call(bool succeeded) const;
  void write_all(const Descriptor& file, Bytes bytes) const;

  std::string path_;
  std::string destination_;  ///< `path_` with symbolic links resolved.
  std::string staging_;      ///< The name beside the destination that is renamed to it; empty for a device or pipe.
  Descriptor file_;
  uint64_t size_ = 0;
  bool staging_exists_ = false;
};

/// Writes a whole file as an OutputFile does.
void write_file(const std::string& path, std::string_view contents);

/// Makes a folder and any missing parents.
void make_folder(const std::string& path);

}  // namespace taper
