#include "taper/formats/pt2/saved_tensors.h"

#include <map>

#include "taper/base/limits.h"
#include "taper/formats/pickle/pickle.h"
#include "taper/formats/zip/reader.h"
#include "taper/support/error.h"
#include "taper/support/stored_tensor.h"

namespace taper::pt2 {
namespace {

using pickle::Kind;
using pickle::Object;

/// Each mention of an object takes a byte, so only one that is shared over and over can come near this.
constexpr size_t visits_per_byte = 4;

constexpr std::pair<std::string_view, DType> storage_classes[] = {
    {"torch.FloatStorage", DType::f32},     {"torch.DoubleStorage", DType::f64}, {"torch.HalfStorage", DType::f16},
    {"torch.LongStorage", DType::i64},      {"torch.IntStorage", DType::i32},    {"torch.ShortStorage", DType::i16},
    {"torch.CharStorage", DType::i8},       {"torch.ByteStorage", DType::u8},    {"torch.BoolStorage", DType::boolean},
    {"torch.BFloat16Storage", DType::bf16},
};

void check_sound(bool sound) { require(sound, "a pickled tensor is damaged"); }

const Object& item(const Object& container, size_t index, Kind kind) {
  check_sound(index < container.items.size() && container.items[index]->kind == kind);
  return *container.items[index];
}

Shape shape_from(const Object& tuple) {
  require(tuple.items.size() <= max_rank, "a tensor has more than {} dimensions", max_rank);
  Shape shape;
  for (size_t i = 0; i < tuple.items.size(); ++i) shape.push_back(item(tuple, i, Kind::integer).integer);
  return shape;
}

/// `name` is a storage class, or a dtype such as "torch.uint16".
DType dtype_from(std::string_view name) {
  for (const auto& [known, dtype] : storage_classes) {
    if (known == name) return dtype;
  }
  const std::optional<DType> dtype = dtype_named(name.substr(name.find('.') + 1));
  require(dtype, "a tensor has the type {}, which Taper does not have", name);
  return *dtype;
}

class TensorCollector {
 public:
  TensorCollector(const zip::Reader& zip, std::string root, size_t pickle_bytes)
      : zip_(zip), root_(std::move(root)), visits_left_(visits_per_byte * pickle_bytes) {}

  void visit(const Object& object, int depth) {
    require(depth <= limits::pickle_depth, "the pickle nests deeper than {} levels, or contains itself",
            limits::pickle_depth);
    require(visits_left_-- > 0, "the pickle repeats its objects too often");
    if (object.kind == Kind::call && object.text.starts_with("torch._utils._rebuild_") &&
        !object.text.starts_with("torch._utils._rebuild_parameter")) {
      tensors.push_back(rebuild(object));
      return;
    }
    for (const Object* inner : object.items) visit(*inner, depth + 1);
  }

  std::vector<HostTensor> tensors;

 private:
  /// The arguments are: storage, offset, sizes, strides, requires_grad, hooks, in version 3 a dtype, and maybe flags.
  HostTensor rebuild(const Object& call) {
    const bool has_dtype = call.text.ends_with("_tensor_v3");
    require(has_dtype || call.text.ends_with("_tensor_v2"), "a tensor is not a plain one with data ({})", call.text);
    const Object& arguments = item(call, 0, Kind::tuple);
    require(arguments.items.size() <= (has_dtype ? 7U : 6U), "a tensor is a negated or conjugated view");
    // The storage is: "storage", its class, its entry's name, its device, its size.
    const Object& storage = item(item(arguments, 0, Kind::persistent_id), 0, Kind::tuple);
    const Object& type = has_dtype ? item(arguments, 6, Kind::global) : item(storage, 1, Kind::global);
    const TensorLayout layout{dtype_from(type.text), shape_from(item(arguments, 2, Kind::tuple)),
                              shape_from(item(arguments, 3, Kind::tuple)), item(arguments, 1, Kind::integer).integer};
    const std::string name = root_ + "data/" + item(storage, 2, Kind::string).text;
    if (!storages_.contains(name)) storages_.emplace(name, zip_.read(name));
    return stored_tensor(storages_[name], layout);
  }

  const zip::Reader& zip_;
  std::string root_;
  // Objects and storages may be shared, so a small pickle can describe an endless walk.
  size_t visits_left_;
  std::map<std::string, SharedBytes> storages_;
};

}  // namespace

std::vector<HostTensor> read_saved_tensors(const SharedBytes& file) {
  const zip::Reader zip(file);
  const std::string root = zip.folder_with("data.pkl").value_or("");
  const SharedBytes pickle = zip.read(root + "data.pkl", limits::pickle_bytes);
  const pickle::Document document(pickle.bytes);
  TensorCollector collector(zip, root, pickle.bytes.size());
  collector.visit(document.root(), 0);
  return std::move(collector.tensors);
}

}  // namespace taper::pt2
