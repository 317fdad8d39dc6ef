#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "taper/support/shared_bytes.h"

/// A program in memory, as the writer takes it. It mirrors the file's tables, which docs/formats.md describes.
namespace taper::pte::draft {

/// An index into a plan's values.
using Slot = int32_t;
using Slots = std::vector<Slot>;

enum class Dynamism : uint8_t { fixed, bounded, unbounded };

struct Allocation {
  uint32_t memory_id = 0;
  uint64_t offset = 0;
};

struct Tensor {
  DType dtype = DType::f32;
  /// The largest of a bounded tensor; any likely one of an unbounded tensor.
  Shape shape;
  Dynamism dynamism = Dynamism::fixed;
  std::optional<Allocation> allocation;
  /// Those of a constant or, with an allocation, those that a mutable buffer starts with.
  std::optional<SharedBytes> elements;
  /// Of a mutable buffer.
  std::string name;
};

struct IntList {
  Slots items;
};
struct TensorList {
  Slots items;
};
/// -1 stands for None.
struct OptionalTensorList {
  Slots items;
};
struct BoolList {
  std::vector<uint8_t> items;
};
struct DoubleList {
  std::vector<double> items;
};

using Value = std::variant<std::monostate, int64_t, bool, double, std::string, Tensor, IntList, TensorList,
                           OptionalTensorList, BoolList, DoubleList>;

struct KernelCall {
  /// "aten::add.out"
  std::string op;
  Slots args;
};
struct DelegateCall {
  int32_t delegate = 0;
  Slots args;
};
struct Move {
  Slot from = 0;
  Slot to = 0;
};
struct JumpUnless {
  Slot condition = 0;
  int32_t destination = 0;
};
struct Free {
  Slot value = 0;
};

using Instruction = std::variant<KernelCall, DelegateCall, Move, JumpUnless, Free>;

struct CompileSpec {
  std::string key;
  std::string value;
};

struct Delegate {
  std::string id;
  SharedBytes blob;
  std::vector<CompileSpec> compile_specs;
};

/// signature.fbs explains these.
struct Signature {
  struct Term {
    enum class Kind : uint8_t { constant, input, scaled, add, multiply, floor_divide, minimum, maximum };
    Kind kind = Kind::constant;
    int32_t left = 0;
    int32_t right = 0;
    int64_t value = 0;
    double scale = 0;
  };
  struct Extent {
    std::string text;
    int64_t min = 0;
    int64_t max = 0;
    int64_t example = 0;
    int32_t equals = -1;
  };
  struct Port {
    std::string name;
    std::vector<Extent> extents;
  };
  struct Guard {
    int32_t term = 0;
    std::string text;
  };

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Term> terms;
  std::vector<Guard> guards;
  std::string leaves;
};

struct Plan {
  std::string name = "forward";
  std::vector<Value> values;
  Slots inputs;
  Slots outputs;
  std::vector<Instruction> instructions;
  std::vector<Delegate> delegates;
  /// By memory id. Entry 0 is unused.
  std::vector<int64_t> memory_sizes = {0};
  /// PyTorch's descriptions of how the inputs and the outputs nest.
  std::string input_tree, output_tree;
  std::optional<Signature> signature;
  /// Stored with the signature.
  std::vector<uint32_t> instruction_nodes;

  Slot add(Value value) {
    values.push_back(std::move(value));
    return static_cast<Slot>(values.size() - 1);
  }
};

struct NamedData {
  std::string key;
  SharedBytes bytes;
};

struct Program {
  std::vector<Plan> plans;
  /// A key may come again with the same bytes.
  std::vector<NamedData> named_data;
};

}  // namespace taper::pte::draft
