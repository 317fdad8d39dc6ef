#include "taper/formats/identify/identify.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "taper/formats/npy/npy.h"
#include "taper/formats/zip/reader.h"
#include "taper/support/error.h"
#include "taper/support/mapped_file.h"
#include "taper/support/text.h"

namespace taper {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  FileKind kind;
};

constexpr Signature signatures[] = {
    {4, "ET1", FileKind::pte},
    {4, "BP0", FileKind::bpte},
    {4, "FT0", FileKind::ptd},
    {4, "TFL3", FileKind::tflite},
    {0, "GGUF", FileKind::gguf},
    {0, "\x1f\x8b", FileKind::gzip},
    {0, "\x89PNG", FileKind::image},
    {0, "\xff\xd8\xff", FileKind::image},
    {0, "version https://git-lfs", FileKind::lfs_pointer},
    {0, "\x80\x02\x8a\x0a",
     FileKind::checkpoint},  // The pickled magic number that `torch.save` began with before it used zip.
    {5, "\0\0\0{\""sv, FileKind::safetensors},  // The top of the header's length, and the start of the header.
};

FileKind identify_zip(const zip::Reader& zip) {
  const auto any_entry = [&](const std::string& prefix, std::string_view suffix) {
    return std::any_of(zip.entries().begin(), zip.entries().end(), [&](const zip::Entry& entry) {
      return entry.name.starts_with(prefix) && entry.name.ends_with(suffix);
    });
  };
  if (const std::optional<std::string> root = zip.folder_with("archive_format")) {
    if (!any_entry(*root + "models/", ".json")) return FileKind::graphless_pt2;
    return any_entry(*root + "data/weights/", ".pt") ? FileKind::old_pt2 : FileKind::pt2;
  }
  if (zip.folder_with("serialized_exported_program.json")) return FileKind::old_pt2;
  if (zip.folder_with("constants.pkl")) return FileKind::torchscript;
  if (zip.folder_with("data.pkl")) return FileKind::checkpoint;
  return any_entry("", ".npy") ? FileKind::npz : FileKind::other_zip;
}

/// An ONNX model is a protobuf message whose first field is a small version number, and whose next has a length.
bool looks_like_onnx(std::string_view head) {
  return head.size() > 3 && head[0] == 0x08 && head[1] > 0 && head[1] < 0x20 && (head[2] & 7) == 2;
}

bool looks_like_text(std::string_view head) {
  return std::all_of(head.begin(), head.end(), [](uint8_t byte) { return byte >= ' ' || std::isspace(byte) != 0; });
}

struct Wording {
  std::string_view what;
  /// What to do with such a file. If there is nothing special, the advice is how to make the wanted kind.
  std::string_view advice = {};
};

Wording wording_of(FileKind kind) {
  switch (kind) {
    case FileKind::pt2: return {"a torch.export archive (.pt2)"};
    case FileKind::pte: return {"a compiled program (.pte)"};
    case FileKind::bpte: return {"a program with test cases (.bpte)"};
    case FileKind::ptd: return {"a file of weights (.ptd)", "Give it with --data, beside its .pte program."};
    case FileKind::npy: return {"a NumPy array (.npy)"};
    case FileKind::npz: return {"a set of NumPy arrays (.npz)"};
    case FileKind::empty: return {"empty"};
    case FileKind::cut_zip: return {"a zip archive that is cut short or damaged", "Copy, download or save it again."};
    case FileKind::old_pt2:
      return {"an archive from before torch 2.9", "Export and save the model again with torch 2.9 or later."};
    case FileKind::graphless_pt2: return {"a package with no exported graph, such as AOTInductor writes"};
    case FileKind::checkpoint: return {"a torch.save checkpoint, which holds Python objects and no graph"};
    case FileKind::torchscript: return {"a TorchScript module"};
    case FileKind::onnx: return {"an ONNX model"};
    case FileKind::safetensors: return {"a safetensors file, which holds weights and no graph"};
    case FileKind::gguf: return {"a GGUF model"};
    case FileKind::tflite: return {"a TensorFlow Lite model"};
    case FileKind::image: return {"an image"};
    case FileKind::gzip: return {"a gzip file", "Unpack it first."};
    case FileKind::other_zip:
      return {"a zip archive of other files", "If the file that you meant is inside it, unpack it first."};
    case FileKind::lfs_pointer: return {"a Git LFS pointer", "Fetch the real file with `git lfs pull`."};
    case FileKind::web_page: return {"a web page", "Download the file itself, not the page that links to it."};
    case FileKind::text: return {"a text file"};
    case FileKind::unknown: break;
  }
  return {"a file of no kind that Taper knows"};
}

std::string_view how_to_make(FileKind kind) {
  switch (kind) {
    case FileKind::npy: return "Write one with `numpy.save(\"x.npy\", tensor.numpy())`.";
    case FileKind::pte: return "Write one with `taper compile MODEL.pt2 -o MODEL.pte`.";
    case FileKind::ptd: return "ExecuTorch writes one beside a program that keeps its weights outside itself.";
    default:
      return "With the model loaded in Python (torch 2.9 or later), write one with "
             "`torch.export.save(torch.export.export(model, inputs), \"model.pt2\")`.";
  }
}

}  // namespace

FileKind identify(const SharedBytes& file) {
  const std::string_view head = file.text().substr(0, 512);
  if (head.empty()) return FileKind::empty;
  if (npy::has_signature(file.bytes)) return FileKind::npy;
  if (zip::has_signature(file.bytes)) {
    try {
      return identify_zip(zip::Reader(file));
    } catch (const Error&) {
      return FileKind::cut_zip;
    }
  }
  for (const Signature& signature : signatures) {
    if (head.substr(std::min(signature.offset, head.size())).starts_with(signature.bytes)) return signature.kind;
  }
  if (looks_like_onnx(head)) return FileKind::onnx;
  if (!looks_like_text(head)) return FileKind::unknown;
  return head.find("<html") != std::string_view::npos || head.starts_with("<!") ? FileKind::web_page : FileKind::text;
}

IdentifiedFile expect_file(const SharedBytes& contents, const std::string& path,
                           std::initializer_list<FileKind> wanted) {
  const FileKind kind = identify(contents);
  if (std::find(wanted.begin(), wanted.end(), kind) != wanted.end()) return {path, contents, kind};
  std::vector<std::string_view> expected;
  for (FileKind each : wanted) expected.push_back(wording_of(each).what);
  const Wording found = wording_of(kind);
  refuse("{} is {}; expected {}.\n{}", path, found.what,
         expected.size() > 3 ? "a file that Taper reads" : join(expected, " or "),
         found.advice.empty() ? how_to_make(*wanted.begin()) : found.advice);
}

IdentifiedFile open_file(const std::string& path, std::initializer_list<FileKind> wanted) {
  return expect_file(MappedFile::open(path), path, wanted);
}

}  // namespace taper
