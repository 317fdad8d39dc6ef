#include "taper/formats/pt2/tensor_table.h"

#include <simdjson.h>

#include "taper/support/error.h"

namespace taper::pt2 {
namespace {

using simdjson::dom::element;

Shape read_sizes(simdjson::dom::array list) {
  require(list.size() <= max_rank, "it has {} dimensions, and the most that a program can hold is {}", list.size(),
          max_rank);
  Shape sizes;
  for (const element size : list) sizes.push_back(size["as_int"]);
  return sizes;
}

/// A complex tensor's layout in units of its parts.
TensorLayout as_pairs(TensorLayout layout) {
  const auto doubled = [](int64_t count) {
    require(count >= 0 && count <= INT64_MAX / 2, "its stride or offset {} is out of range", count);
    return 2 * count;
  };
  require(layout.shape.rank() < max_rank && layout.strides.rank() < max_rank, "it has too many dimensions");
  for (int axis = 0; axis < layout.strides.rank(); ++axis) layout.strides[axis] = doubled(layout.strides[axis]);
  layout.offset = doubled(layout.offset);
  layout.shape.push_back(2);
  layout.strides.push_back(1);
  return layout;
}

TensorLayout read_layout(element row) {
  require(!static_cast<bool>(row["use_pickle"]),
          "it is a pickled Python object, such as a tensor subclass from torchao's `quantize_`; "
          "export the model with plain tensors");
  const element meta = row["tensor_meta"];
  require(static_cast<int64_t>(meta["layout"]) == strided_layout, "it is sparse; call `to_dense()` before the export");
  const std::optional<DType> part = complex_part_dtype(meta["dtype"]);
  const TensorLayout layout{part ? *part : dtype_numbered(meta["dtype"]), read_sizes(meta["sizes"]),
                            read_sizes(meta["strides"]), meta["storage_offset"]["as_int"]};
  return part ? as_pairs(layout) : layout;
}

}  // namespace

std::vector<TableRow> read_tensor_table(std::string_view json, const std::string& folder) try {
  simdjson::dom::parser parser;
  const simdjson::dom::object config = parser.parse(json.data(), json.size())["config"];
  std::vector<TableRow> rows;
  for (const auto [name, value] : config) {
    TableRow& row = rows.emplace_back();
    row.info.name = name;
    row.info.storage = folder + std::string(value["path_name"].get_string().value());
    try {
      static_cast<TensorLayout&>(row.info) = read_layout(value);
    } catch (const Error& error) {
      row.problem = error.what();
    }
  }
  return rows;
} catch (const simdjson::simdjson_error& error) {
  refuse("the list of tensors in {} is damaged: {}", folder, error.what());
}

}  // namespace taper::pt2
