#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "taper/support/shared_bytes.h"

namespace taper {

enum class FileKind : uint8_t {
  // What Taper reads.
  pt2,
  pte,
  bpte,
  ptd,
  npy,
  npz,
  // What people bring in their place.
  empty,
  cut_zip,
  old_pt2,
  graphless_pt2,
  checkpoint,
  torchscript,
  onnx,
  safetensors,
  gguf,
  tflite,
  image,
  gzip,
  other_zip,
  lfs_pointer,
  web_page,
  text,
  unknown,
};

/// What a file is, by its contents and never by its name.
FileKind identify(const SharedBytes& file);

struct IdentifiedFile {
  std::string path;
  SharedBytes contents;
  FileKind kind = FileKind::unknown;
};

/// Throws an Error unless the file is of a `wanted` kind. It says what the file is, and how to get the first of those.
IdentifiedFile expect_file(const SharedBytes& contents, const std::string& path,
                           std::initializer_list<FileKind> wanted);
/// The same, for a file that it maps first.
IdentifiedFile open_file(const std::string& path, std::initializer_list<FileKind> wanted);

}  // namespace taper
