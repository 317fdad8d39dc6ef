#include "taper/formats/pt2/archive.h"

#include <map>

#include "taper/base/limits.h"
#include "taper/formats/identify/identify.h"
#include "taper/formats/pt2/saved_tensors.h"
#include "taper/formats/pt2/tensor_table.h"
#include "taper/formats/zip/reader.h"
#include "taper/support/error_context.h"
#include "taper/support/mapped_file.h"
#include "taper/support/text.h"

namespace taper::pt2 {
namespace {

constexpr std::pair<int64_t, std::string_view> dtype_names[] = {
    {1, "uint8"},
    {2, "int8"},
    {3, "int16"},
    {4, "int32"},
    {5, "int64"},
    {6, "float16"},
    {7, "float32"},
    {8, "float64"},
    {9, "complex32"},
    {10, "complex64"},
    {11, "complex128"},
    {12, "bool"},
    {13, "bfloat16"},
    {28, "uint16"},
    {29, "float8_e4m3fn"},
    {30, "float8_e5m2"},
    {31, "float8_e4m3fnuz"},
    {32, "float8_e5m2fnuz"},
    {33, "float8_e8m0fnu"},
    {34, "uint32"},
    {35, "uint64"},
};

/// One zip entry whose CRC has been checked, and the tensors that were made from it.
struct CheckedStorage {
  SharedBytes bytes;
  /// By offset, since a flat buffer may hold every weight of a model.
  std::map<int64_t, std::vector<std::pair<TensorLayout, HostTensor>>> tensors;
};

}  // namespace

DType dtype_numbered(int64_t number) {
  for (const auto& [known, name] : dtype_names) {
    if (known != number) continue;
    const std::optional<DType> dtype = dtype_named(name);
    require(dtype, "Taper does not have the dtype {}", name);
    return *dtype;
  }
  refuse("the dtype number {} is unknown; the archive is damaged, or from a newer torch", number);
}

std::optional<DType> complex_part_dtype(int64_t number) {
  // The three complex dtypes follow the dtypes of their parts, in the same order.
  return number >= 9 && number <= 11 ? std::optional(dtype_numbered(number - 3)) : std::nullopt;
}

struct Archive::Contents {
  Contents(const SharedBytes& file, std::string file_path)
      : path(std::move(file_path)), zip(file), root(zip.folder_with("archive_format").value_or("")) {
    check_text("archive_version", "0", "a newer torch wrote it");
    check_text("byteorder", "little", "export the model on a little-endian machine");
    model = model_name();
    add_table("weights");
    add_table("constants");
  }

  void check_text(const std::string& name, std::string_view expected, std::string_view advice) const {
    if (zip.find(root + name) == nullptr) return;
    const SharedBytes found = zip.read(root + name, limits::megabyte);
    require(found.text().starts_with(expected), "{} is '{:.20}' and not '{}'; {}", name, found.text(), expected,
            advice);
  }

  std::string model_name() const {
    const std::string prefix = root + "models/";
    constexpr std::string_view suffix = ".json";
    std::vector<std::string> models;
    for (const zip::Entry& entry : zip.entries()) {
      if (!entry.name.starts_with(prefix) || !entry.name.ends_with(suffix)) continue;
      models.push_back(entry.name.substr(prefix.size(), entry.name.size() - prefix.size() - suffix.size()));
    }
    require(models.size() == 1,
            "the archive holds {} ({}); save each with `torch.export.save`, and compile them together as NAME=FILE",
            counted(models.size(), "model"), join(models));
    return models[0];
  }

  void add_table(std::string_view kind) {
    const std::string folder = fmt::format("{}data/{}/", root, kind);
    const SharedBytes json = zip.read(fmt::format("{}{}_{}_config.json", folder, model, kind), limits::json_bytes);
    for (TableRow& row : read_tensor_table(json.text(), folder)) {
      const std::string name = row.info.name;
      if (rows.emplace(name, std::move(row)).second) names.push_back(name);
    }
  }

  HostTensor load(const TensorInfo& info) {
    auto found = storages.find(info.storage);
    if (found == storages.end()) found = storages.emplace(info.storage, CheckedStorage{zip.read(info.storage)}).first;
    CheckedStorage& storage = found->second;
    auto& made = storage.tensors[info.offset];
    for (const auto& [layout, tensor] : made) {
      if (layout == info) return tensor;
    }
    require(!storage.bytes.bytes.empty() || info.shape.checked_bytes(1) == 0U,
            "it has no data, as when a model is exported on the meta device; load its weights before the export");
    return made.emplace_back(info, stored_tensor(storage.bytes, info)).second;
  }

  std::string path;
  zip::Reader zip;
  std::string root;
  std::string model;
  std::vector<std::string> names;
  std::map<std::string, TableRow, std::less<>> rows;
  std::map<std::string, CheckedStorage> storages;
};

Archive::Archive(const std::string& path) : Archive(MappedFile::open(path), path) {}

Archive::Archive(const SharedBytes& file, const std::string& path) {
  expect_file(file, path, {FileKind::pt2});
  contents_ = within(path, [&] { return std::make_unique<Contents>(file, path); });
}

Archive::Archive(Archive&&) noexcept = default;
Archive& Archive::operator=(Archive&&) noexcept = default;
Archive::~Archive() = default;

const std::string& Archive::path() const { return contents_->path; }

SharedBytes Archive::graph_json() const {
  const std::string name = contents_->root + "models/" + contents_->model + ".json";
  return within(path(), [&] { return contents_->zip.read(name, limits::json_bytes); });
}

const std::vector<std::string>& Archive::tensor_names() const { return contents_->names; }

const TensorInfo& Archive::info(std::string_view name) const {
  const auto found = contents_->rows.find(name);
  require(found != contents_->rows.end(), "{}: the archive has no tensor named '{}'", path(), name);
  const TableRow& row = found->second;
  require(row.problem.empty(), "{}: tensor '{}': {}", path(), name, row.problem);
  return row.info;
}

uint32_t Archive::checksum(std::string_view name) const {
  const auto row = contents_->rows.find(name);
  const zip::Entry* entry = row != contents_->rows.end() ? contents_->zip.find(row->second.info.storage) : nullptr;
  return entry != nullptr ? entry->crc : 0;
}

HostTensor Archive::tensor(std::string_view name) const {
  const TensorInfo& wanted = info(name);
  return within(fmt::format("{}: tensor '{}'", path(), name), [&] { return contents_->load(wanted); });
}

SampleInputs Archive::sample_inputs() const {
  const zip::Entry* entry = contents_->zip.find(contents_->root + "data/sample_inputs/" + contents_->model + ".pt");
  if (entry == nullptr || entry->size == 0) return {.problem = "the archive holds no sample inputs"};
  try {
    return {.tensors = read_saved_tensors(contents_->zip.read(*entry))};
  } catch (const Error& error) {
    return {.problem = fmt::format("the archive's sample inputs cannot be read: {}", error.what())};
  }
}

}  // namespace taper::pt2
