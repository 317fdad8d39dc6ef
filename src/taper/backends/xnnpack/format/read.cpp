#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_map>

#include "taper/backends/xnnpack/format/blob.h"
#include "taper/backends/xnnpack/format/framing.h"
#include "taper/formats/pte/copy_budget.h"
#include "taper/formats/pte/wire_access.h"

namespace taper::backends::xnnpack {
namespace {

using pte::items;

Sizes sizes_of(const flatbuffers::Vector<uint32_t>* list) { return {items(list).begin(), items(list).end()}; }

template <class Fields>
Window window_of(const Fields& f) {
  Window window{.size = {f.height(), f.width()},
                .pad_before = {f.pad_top(), f.pad_left()},
                .pad_after = {f.pad_bottom(), f.pad_right()}};
  if constexpr (!std::is_same_v<Fields, wire::ArgMaxPooling>) {
    window.stride = {f.stride_y(), f.stride_x()};
    window.dilation = {f.dilation_y(), f.dilation_x()};
  }
  return window;
}

// One overload for each table. Ids are still the file's.
Node node_of(const wire::Unary& f) { return {.inputs = {f.input()}}; }
Node node_of(const wire::ParametricUnary& f) { return {.inputs = {f.input()}, .parameter = f.parameter()}; }
Node node_of(const wire::Binary& f) { return {.inputs = {f.a(), f.b()}}; }
Node node_of(const wire::Linear& f) { return {.inputs = {f.input(), f.filter(), f.bias()}}; }
Node node_of(const wire::Pooling& f) { return {.inputs = {f.input()}, .window = window_of(f)}; }
Node node_of(const wire::Rearrangement& f) { return {.inputs = {f.input()}, .list = sizes_of(f.list())}; }
Node node_of(const wire::Resize& f) { return {.inputs = {f.input()}, .list = {f.height(), f.width()}}; }
Node node_of(const wire::Attention& f) { return {.inputs = {f.query(), f.key(), f.value(), f.scale(), f.mask()}}; }

Node node_of(const wire::ArgMaxPooling& f) {
  return {.inputs = {f.input()}, .window = window_of(f), .indices = f.indices()};
}

Node node_of(const wire::Convolution& f) {
  Node node{.inputs = {f.input(), f.filter(), f.bias()}, .window = window_of(f)};
  node.window.extra = {f.extra_height(), f.extra_width()};
  node.window.groups = f.groups();
  node.window.group_inputs = f.group_inputs();
  node.window.group_outputs = f.group_outputs();
  return node;
}

Node node_of(const wire::Padding& f) {
  return {
      .inputs = {f.input()}, .list = sizes_of(f.before()), .second_list = sizes_of(f.after()), .parameter = f.value()};
}

Node node_of(const wire::Concatenation& f) {
  return {.inputs = {f.input1(), f.input2(), f.input3(), f.input4(), f.input5()}, .list = {f.axis()}};
}

Node node_of(const wire::Slice& f) {
  return {.inputs = {f.input()}, .list = sizes_of(f.offsets()), .second_list = sizes_of(f.sizes())};
}

template <class Fields>
Node read_fields(const wire::Node& stored) {
  const auto& fields = *static_cast<const Fields*>(stored.op());
  Node node = node_of(fields);
  node.output = fields.output();
  node.flags = fields.flags();
  return node;
}

Result<Node> read_fields(const wire::Node& stored) {
  TAPER_CHECK(stored.op() != nullptr, invalid_program, "it has no operator");
  switch (table_of(stored.op_type())) {
    case Table::unary: return read_fields<wire::Unary>(stored);
    case Table::parametric_unary: return read_fields<wire::ParametricUnary>(stored);
    case Table::binary: return read_fields<wire::Binary>(stored);
    case Table::linear: return read_fields<wire::Linear>(stored);
    case Table::convolution: return read_fields<wire::Convolution>(stored);
    case Table::pooling: return read_fields<wire::Pooling>(stored);
    case Table::argmax_pooling: return read_fields<wire::ArgMaxPooling>(stored);
    case Table::rearrangement: return read_fields<wire::Rearrangement>(stored);
    case Table::resize: return read_fields<wire::Resize>(stored);
    case Table::padding: return read_fields<wire::Padding>(stored);
    case Table::concatenation: return read_fields<wire::Concatenation>(stored);
    case Table::slice: return read_fields<wire::Slice>(stored);
    case Table::attention: return read_fields<wire::Attention>(stored);
    case Table::unknown: break;
  }
  return fail(Code::unsupported, "operator number ", static_cast<int>(stored.op_type()),
              " is not one of ExecuTorch 1.6's");
}

/// How many scales a value of this type and shape has, or nothing if the two do not fit.
std::optional<int64_t> scale_count(const Value& value) {
  const Encoding& encoding = value.encoding;
  const Shape shape = shape_of(value);
  if (encoding.is_per_tensor()) return 1;
  if (bits_of(encoding.type) == 4 && shape.rank() != 2) return std::nullopt;
  if (encoding.is_per_channel())
    return encoding.axis >= 0 && encoding.axis < shape.rank() ? std::optional(shape[encoding.axis]) : std::nullopt;
  if (encoding.type != Datatype::qbint4) return 0;
  if (encoding.group_size <= 0 || shape[1] % encoding.group_size != 0) return std::nullopt;
  return shape.numel() / encoding.group_size;
}

class Reader {
 public:
  Reader(const wire::Graph& stored, Bytes constants, const FindConstant& find, size_t blob_bytes)
      : stored_(stored), constants_(constants), find_(find), budget_(blob_bytes) {}

  Result<Graph> read() && {
    for (const wire::Value* value : *stored_.values()) {
      if (const Status status = add_value(*value); !status.ok()) return status.within({"value ", graph_.values.size()});
    }
    for (const wire::Node* node : *stored_.nodes()) {
      if (const Status status = add_node(*node); !status.ok()) return status.within({"node ", graph_.nodes.size()});
    }
    for (const auto& [place, argument] : arguments_) {
      const bool in_order = place == graph_.inputs.size() + graph_.outputs.size();
      TAPER_CHECK(in_order && (argument.is_output || graph_.outputs.empty()), invalid_program,
                  "expected the arguments to be the inputs and then the outputs, but argument ", place, " is astray");
      (argument.is_output ? graph_.outputs : graph_.inputs).push_back(argument.id);
    }
    return std::move(graph_);
  }

 private:
  struct Argument {
    Id id;
    bool is_output;
  };

  Result<SharedBytes> constant(uint32_t index, size_t size, bool will_be_copied = false) {
    TAPER_CHECK(pte::has_index(stored_.constants(), index), invalid_program, "there is no constant ", index);
    const wire::Constant& entry = *stored_.constants()->Get(index);
    std::optional<Bytes> bytes;
    if (const std::string_view key = pte::text_of(entry.key()); !key.empty()) {
      bytes = find_(key);
      TAPER_CHECK(bytes, invalid_program, "the weight '", key, "' is not in the program or its data files");
    } else if (entry.offset() <= constants_.size()) {
      bytes = constants_.subspan(entry.offset());
    }
    TAPER_CHECK(bytes && bytes->size() >= size, invalid_program, "constant ", index, " is shorter than ", size,
                " bytes");
    const bool is_aligned = reinterpret_cast<uintptr_t>(bytes->data()) % alignof(float) == 0;
    if (will_be_copied || !is_aligned) TAPER_TRY(count_copy(bytes->first(size)));
    return is_aligned ? SharedBytes{bytes->first(size)} : SharedBytes::copy_of(bytes->first(size));
  }

  /// Named constants lie outside the blob and may overlap, so their copies are held against the memory that they cover.
  Status count_copy(Bytes bytes) {
    auto start = reinterpret_cast<uintptr_t>(bytes.data());
    uintptr_t end = start + bytes.size();
    for (auto run = covered_.lower_bound(start); run != covered_.end() && run->second <= end;
         run = covered_.erase(run)) {
      start = std::min(start, run->second);
      end = std::max(end, run->first);
      covered_bytes_ -= run->first - run->second;
    }
    covered_[end] = start;
    covered_bytes_ += end - start;
    copied_bytes_ += bytes.size();
    return pte::CopyBudget(covered_bytes_).spend(copied_bytes_);
  }

  template <class Fields>
  Status read_scales(const Fields& fields, DType dtype, Value& value) {
    TAPER_TRY(budget_.spend(fields.scales()));
    value.encoding.axis = fields.axis();
    value.encoding.scales.assign(items(fields.scales()).begin(), items(fields.scales()).end());
    const int64_t count = scale_count(value).value_or(0);
    if (fields.scales_constant() == 0) return {};
    TAPER_ASSIGN(const SharedBytes data,
                 constant(fields.scales_constant(), count * size_of(dtype), /*will_be_copied=*/true));
    value.encoding.scales.resize(count);
    for (int64_t i = 0; i < count; ++i) value.encoding.scales[i] = load_element<float>(data.bytes.data(), dtype, i);
    return {};
  }

  Status read_scaling(const wire::QuantizedTensor& stored, Value& value) {
    Encoding& encoding = value.encoding;
    if (const auto* fields = stored.scaling_as_PerTensor(); fields != nullptr && encoding.is_per_tensor()) {
      encoding.scales = {fields->scale()};
      encoding.zero_point = fields->zero_point();
    }
    if (const auto* fields = stored.scaling_as_PerRow(); fields != nullptr && encoding.type == Datatype::qdint8)
      encoding.axis = fields->row_axes();
    if (const auto* fields = stored.scaling_as_PerChannel(); fields != nullptr && encoding.is_per_channel())
      return read_scales(*fields, DType::f32, value);
    if (const auto* fields = stored.scaling_as_PerGroup(); fields != nullptr && encoding.type == Datatype::qbint4) {
      encoding.group_size = fields->group_size();
      return read_scales(*fields, DType::bf16, value);
    }
    return {};
  }

  Status read_data(uint32_t index, Value& value) {
    const int bits = bits_of(value.encoding.type);
    TAPER_CHECK(bits != 0, invalid_program, "a constant cannot be of type ",
                wire::EnumNameDatatype(value.encoding.type));
    const Shape shape = shape_of(value);
    TAPER_ASSIGN(value.data, constant(index, bits == 4 ? shape[0] * ((shape[1] + 1) / 2) : shape.numel() * (bits / 8)));
    return {};
  }

  Status add_value(const wire::Value& stored) {
    const wire::QuantizedTensor* quantized = stored.tensor_as_QuantizedTensor();
    const wire::Tensor* tensor = quantized != nullptr ? quantized->tensor() : stored.tensor_as_Tensor();
    TAPER_CHECK(tensor != nullptr, invalid_program, "it is not a tensor");
    TAPER_CHECK(tensor->quantized_on_entry() == Datatype::invalid, unsupported,
                "it is quantized in a way that ExecuTorch no longer writes; export the model again");
    TAPER_CHECK(items(tensor->dims()).size() <= max_axes, invalid_program, "it has over ", max_axes, " axes");
    Value value{{tensor->datatype()}, sizes_of(tensor->dims())};
    TAPER_CHECK(shape_of(value).checked_bytes(sizeof(float)), invalid_program, "its sizes overflow");
    if (quantized != nullptr) TAPER_TRY(read_scaling(*quantized, value));
    TAPER_CHECK(scale_count(value) == std::ssize(value.encoding.scales), invalid_program,
                "its scales do not fit its type and shape");
    if (tensor->constant() != 0) TAPER_TRY(read_data(tensor->constant(), value));

    const auto id = static_cast<Id>(graph_.values.size());
    TAPER_CHECK(ids_.emplace(tensor->id(), id).second, invalid_program, "the id ", tensor->id(), " is taken");
    if (tensor->flags() != 0) {
      TAPER_CHECK(tensor->flags() == flag_input || tensor->flags() == flag_output, unsupported,
                  "expected an input or an output, found the flags ", tensor->flags());
      TAPER_CHECK(arguments_.emplace(tensor->argument(), Argument{id, tensor->flags() == flag_output}).second,
                  invalid_program, "argument ", tensor->argument(), " is taken");
    }
    graph_.values.push_back(std::move(value));
    return {};
  }

  Status renumber(Id& id) const {
    const auto found = ids_.find(id);
    TAPER_CHECK(found != ids_.end(), invalid_program, "no value has the id ", id);
    id = found->second;
    return {};
  }

  Status add_node(const wire::Node& stored) {
    TAPER_ASSIGN(Node node, read_fields(stored));
    TAPER_TRY(budget_.spend(node.list.size(), node.second_list.size()));
    node.op = stored.op_type();
    node.debug_id = stored.debug_id();
    if (stored.bounds() != nullptr && takes_bounds(node.op)) {
      node.low = stored.bounds()->low();
      node.high = stored.bounds()->high();
    }
    const Table table = table_of(node.op);
    if (table == Table::concatenation)
      node.inputs.resize(2 +
                         (std::find(concatenations.begin(), concatenations.end(), node.op) - concatenations.begin()));
    for (Id& input : node.inputs) {
      const bool is_bias = (table == Table::linear || table == Table::convolution) && &input == &node.inputs.back();
      if (input != no_id || !is_bias) TAPER_TRY(renumber(input));
    }
    TAPER_TRY(renumber(node.output));
    if (table == Table::argmax_pooling) TAPER_TRY(renumber(node.indices));
    graph_.nodes.push_back(std::move(node));
    return {};
  }

  const wire::Graph& stored_;
  Bytes constants_;
  const FindConstant& find_;
  pte::CopyBudget budget_;
  /// The start of each run of memory that has been copied from, by its end.
  std::map<uintptr_t, uintptr_t> covered_;
  uint64_t covered_bytes_ = 0;
  uint64_t copied_bytes_ = 0;
  Graph graph_;
  std::unordered_map<uint32_t, Id> ids_;
  std::map<uint32_t, Argument> arguments_;
};

}  // namespace

Result<Graph> read_blob(Bytes blob, const FindConstant& find) {
  Header header;
  TAPER_CHECK(blob.size() >= sizeof(header) && pte::has_magic(blob, 4, {header.magic.data(), header.magic.size()}),
              invalid_program, "it does not start with an XNNPACK header");
  std::memcpy(&header, blob.data(), sizeof(header));
  TAPER_CHECK(
      uint64_t{header.graph_offset} + header.graph_size <= blob.size() && header.constants_offset <= blob.size(),
      invalid_program, "its header points past its ", blob.size(), " bytes");
  const Bytes graph = blob.subspan(header.graph_offset, header.graph_size);
  TAPER_CHECK(pte::has_magic(graph, 4, wire::GraphIdentifier()) || pte::has_magic(graph, 4, "XN00"), unsupported,
              "expected a graph of version XN00 or XN01");
  const auto* stored = pte::verified_root<wire::Graph>(graph);
  TAPER_CHECK(stored != nullptr, invalid_program, "its graph is damaged");
  return Reader(*stored, blob.subspan(header.constants_offset), find, blob.size()).read();
}

}  // namespace taper::backends::xnnpack
