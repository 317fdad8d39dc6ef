#include "taper/formats/pte/writer/writer.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "taper/formats/pte/framing.h"
#include "taper/formats/pte/writer/building.h"
#include "taper/formats/pte/writer/payloads.h"
#include "taper/formats/pte/writer/signature_writer.h"
#include "taper/support/error.h"
#include "taper/support/text.h"
#include "taper/wire/program_generated.h"

namespace taper::pte {
namespace {

using flatbuffers::Offset;

/// Builds the FlatBuffer, and collects the payloads that it refers to.
///
/// Each call that adds to the buffer is a statement of its own, or the only one among a function's arguments, because
/// compilers evaluate arguments in different orders and the bytes must not depend on that.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(const draft::Program& program) {
    const uint32_t constant_segment = place_constants(program);
    const auto plans = build_tables(builder_, program.plans, [this](const auto& plan) { return build_plan(plan); });
    const auto named_data = build_named_data(program);
    const auto constants = wire::CreateSegmentPartsDirect(builder_, constant_segment, &constant_offsets_);
    // Initial values lie among the other payloads, so their segment is the whole area.
    const auto initial_values = builder_.CreateVector(
        std::vector{wire::CreateSegmentPartsDirect(builder_, add_segment({0, payloads_.size()}), &initial_offsets_)});
    const auto segments = build_tables(builder_, segments_, [this](const Segment& segment) {
      return wire::CreateSegment(builder_, segment.offset, segment.size);
    });
    // ExecuTorch's Python reader needs the list, though no blob is inline.
    const auto no_blobs = builder_.CreateVector(std::vector<Offset<wire::Buffer>>());
    builder_.Finish(
        wire::CreateProgram(builder_, 0, plans, 0, no_blobs, segments, constants, initial_values, named_data),
        program_identifier.data());
  }

  Bytes flatbuffer() const { return finished_bytes(builder_); }
  const Payloads& payloads() const { return payloads_; }

 private:
  struct Segment {
    uint64_t offset;
    uint64_t size;
  };

  uint32_t add_segment(Segment segment) {
    segments_.push_back(segment);
    return static_cast<uint32_t>(segments_.size() - 1);
  }
  uint32_t add_segment(const SharedBytes& block) { return add_segment({payloads_.add(block), block.bytes.size()}); }

  /// Constants go first and together, because a runtime that does not map the file reads their segment whole.
  uint32_t place_constants(const draft::Program& program) {
    for (const draft::Plan& plan : program.plans) {
      for (const draft::Value& value : plan.values) {
        const auto* tensor = std::get_if<draft::Tensor>(&value);
        if (tensor != nullptr && tensor->elements && !tensor->allocation) payloads_.add(*tensor->elements);
      }
    }
    return add_segment({0, payloads_.size()});
  }

  Offset<flatbuffers::Vector<Offset<wire::NamedSegment>>> build_named_data(const draft::Program& program) {
    std::vector<Offset<wire::NamedSegment>> entries;
    std::map<std::string_view, Bytes> seen;
    const auto add = [&](std::string_view key, const SharedBytes& block) {
      const auto [earlier, is_new] = seen.emplace(key, block.bytes);
      require(earlier->second.size() == block.bytes.size(), "two different weights are named '{}'", key);
      if (is_new) entries.push_back(wire::CreateNamedSegment(builder_, builder_.CreateString(key), add_segment(block)));
    };
    for (const draft::NamedData& named : program.named_data) add(named.key, named.bytes);
    if (const std::optional<SharedBytes> signatures = encode_signatures(program)) add(signature_key, *signatures);
    return builder_.CreateVector(entries);
  }

  Offset<wire::Plan> build_plan(const draft::Plan& plan) {
    operators_.clear();
    const auto name = builder_.CreateString(plan.name);
    const auto containers = wire::CreateContainersDirect(builder_, plan.input_tree.c_str(), plan.output_tree.c_str());
    const auto values = build_tables(builder_, plan.values, [this](const draft::Value& value) {
      return std::visit([this](const auto& alternative) { return build_value(alternative); }, value);
    });
    const auto inputs = builder_.CreateVector(plan.inputs);
    const auto outputs = builder_.CreateVector(plan.outputs);
    const auto instructions = build_tables(builder_, plan.instructions, [this](const draft::Instruction& instruction) {
      return std::visit([this](const auto& call) { return build_call(call); }, instruction);
    });
    const auto chains = builder_.CreateVector(std::vector{wire::CreateChain(builder_, inputs, outputs, instructions)});
    const auto operators = build_tables(builder_, operators_, [this](auto op) { return build_operator(op); });
    const auto delegates = build_tables(builder_, plan.delegates, [this](const auto& d) { return build_delegate(d); });
    return wire::CreatePlan(builder_, name, containers, values, inputs, outputs, chains, operators, delegates,
                            builder_.CreateVector(plan.memory_sizes));
  }

  Offset<wire::Operator> build_operator(std::string_view op) {
    const size_t dot = std::min(op.find('.'), op.size());
    const auto name = builder_.CreateString(op.substr(0, dot));
    return wire::CreateOperator(builder_, name, builder_.CreateString(op.substr(std::min(dot + 1, op.size()))));
  }

  Offset<wire::Delegate> build_delegate(const draft::Delegate& delegate) {
    const auto specs = build_tables(builder_, delegate.compile_specs, [this](const draft::CompileSpec& spec) {
      const std::vector<uint8_t> value(spec.value.begin(), spec.value.end());
      return wire::CreateCompileSpecDirect(builder_, spec.key.c_str(), &value);
    });
    const auto blob = wire::CreateBlobReference(builder_, wire::BlobLocation::Segment, add_segment(delegate.blob));
    return wire::CreateDelegate(builder_, builder_.CreateString(delegate.id), blob, specs);
  }

  template <class Table>
  Offset<wire::Value> value(Offset<Table> table) {
    return wire::CreateValue(builder_, wire::AnyValueTraits<Table>::enum_value, table.Union());
  }
  Offset<wire::Value> build_value(std::monostate) { return value(wire::CreateNull(builder_)); }
  Offset<wire::Value> build_value(int64_t number) { return value(wire::CreateInt(builder_, number)); }
  Offset<wire::Value> build_value(bool flag) { return value(wire::CreateBool(builder_, flag)); }
  Offset<wire::Value> build_value(double number) {
    builder_.ForceDefaults(true);  // Or -0.0 would be left out as equal to the default.
    const auto table = wire::CreateDouble(builder_, number);
    builder_.ForceDefaults(false);
    return value(table);
  }
  Offset<wire::Value> build_value(const std::string& text) {
    return value(wire::CreateString(builder_, builder_.CreateString(text)));
  }
  Offset<wire::Value> build_value(const draft::IntList& list) {
    const std::vector<int64_t> items(list.items.begin(), list.items.end());
    return value(wire::CreateIntListDirect(builder_, &items));
  }
  Offset<wire::Value> build_value(const draft::TensorList& list) {
    return value(wire::CreateTensorListDirect(builder_, &list.items));
  }
  Offset<wire::Value> build_value(const draft::OptionalTensorList& list) {
    return value(wire::CreateOptionalTensorListDirect(builder_, &list.items));
  }
  Offset<wire::Value> build_value(const draft::BoolList& list) {
    return value(wire::CreateBoolListDirect(builder_, &list.items));
  }
  Offset<wire::Value> build_value(const draft::DoubleList& list) {
    return value(wire::CreateDoubleListDirect(builder_, &list.items));
  }

  Offset<wire::Value> build_value(const draft::Tensor& tensor) {
    require(std::all_of(tensor.shape.begin(), tensor.shape.end(), [](int64_t size) { return size <= INT32_MAX; }),
            "a .pte file cannot hold a tensor of shape {}: no size may pass {}", tensor.shape, INT32_MAX);
    const std::vector<int32_t> sizes(tensor.shape.begin(), tensor.shape.end());
    std::vector<uint8_t> dim_order(sizes.size());
    std::iota(dim_order.begin(), dim_order.end(), 0);

    uint32_t data_index = 0;
    if (tensor.elements) {
      std::vector<uint64_t>& offsets = tensor.allocation ? initial_offsets_ : constant_offsets_;
      data_index = static_cast<uint32_t>(offsets.size());
      offsets.push_back(payloads_.add(*tensor.elements));
    }
    Offset<wire::Allocation> allocation;
    if (const auto& place = tensor.allocation) {
      allocation = wire::CreateAllocation(builder_, place->memory_id, static_cast<uint32_t>(place->offset),
                                          static_cast<uint32_t>(place->offset >> 32));
    }
    Offset<wire::TensorExtras> extras;
    if (!tensor.name.empty()) extras = wire::CreateTensorExtrasDirect(builder_, 0, tensor.name.c_str());
    return value(wire::CreateTensorDirect(builder_, static_cast<int8_t>(tensor.dtype), 0, &sizes, &dim_order,
                                          data_index, allocation, 0, static_cast<wire::Dynamism>(tensor.dynamism),
                                          extras));
  }

  template <class Table>
  Offset<wire::Instruction> instruction(Offset<Table> table) {
    return wire::CreateInstruction(builder_, wire::AnyCallTraits<Table>::enum_value, table.Union());
  }
  Offset<wire::Instruction> build_call(const draft::KernelCall& call) {
    const auto index = std::find(operators_.begin(), operators_.end(), call.op) - operators_.begin();
    if (index == std::ssize(operators_)) operators_.emplace_back(call.op);
    return instruction(wire::CreateKernelCallDirect(builder_, static_cast<int32_t>(index), &call.args));
  }
  Offset<wire::Instruction> build_call(const draft::DelegateCall& call) {
    return instruction(wire::CreateDelegateCallDirect(builder_, call.delegate, &call.args));
  }
  Offset<wire::Instruction> build_call(const draft::Move& move) {
    return instruction(wire::CreateMoveCall(builder_, move.from, move.to));
  }
  Offset<wire::Instruction> build_call(const draft::JumpUnless& jump) {
    return instruction(wire::CreateJumpFalseCall(builder_, jump.condition, jump.destination));
  }
  Offset<wire::Instruction> build_call(const draft::Free& free) {
    return instruction(wire::CreateFreeCall(builder_, free.value));
  }

  flatbuffers::FlatBufferBuilder builder_;
  Payloads payloads_;
  std::vector<Segment> segments_;
  std::vector<uint64_t> constant_offsets_ = {0};
  std::vector<uint64_t> initial_offsets_ = {0};
  /// Those of the plan being built, in order of first use.
  std::vector<std::string_view> operators_;
};

template <class Plain>
void write_plain(Sink& sink, const Plain& plain) {
  sink.write(std::as_bytes(std::span(&plain, 1)));
}

}  // namespace

uint64_t write_program(const draft::Program& program, Sink& sink) {
  const ProgramBuilder built(program);
  const Bytes flatbuffer = built.flatbuffer();

  ProgramHeader header{.length = sizeof(header), .flatbuffer_end = flatbuffer.size() + sizeof(header)};
  ProgramHeader::expected_magic.copy(header.magic, sizeof(header.magic));
  header.segment_base = align_up(header.flatbuffer_end, Payloads::alignment);
  header.segment_bytes = built.payloads().size();

  // The header goes between the identifier and the tables, which moves the root further from the start.
  uint32_t root = 0;
  std::memcpy(&root, flatbuffer.data(), sizeof(root));
  write_plain(sink, root + header.length);
  sink.write_text(program_identifier);
  write_plain(sink, header);
  sink.write(flatbuffer.subspan(header_offset));
  sink.pad_to(Payloads::alignment);
  built.payloads().write(sink);
  return header.segment_bytes;
}

}  // namespace taper::pte
