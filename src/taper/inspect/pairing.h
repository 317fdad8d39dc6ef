#pragma once

#include "taper/inspect/comparison.h"
#include "taper/inspect/judge.h"
#include "taper/session/session.h"

namespace taper::inspect {

/// Pairs the values that a program shows with those of its source, as they come.
///
/// Two references keep pace with the program. The exact one never sees the program's values, and gives the accumulated
/// error. The shadow adopts each value once it has been compared, so its next result differs from the program's only by
/// what the operators in between added.
class Pairing {
 public:
  /// Both must outlive it.
  Pairing(const ir::Method& source, const MethodDebug& debug, bool accumulates);

  /// `shown` are the ids that `see` will get, in order.
  void begin_call(std::span<const HostTensor> inputs, std::span<const uint32_t> shown);
  void see(uint32_t id, const StridedView& view);
  void end_call(const session::Results& results);

  Comparison finish(std::span<const uint32_t> ambiguous_ids) const;

 private:
  /// A run of the source, and the state that it carries from call to call.
  struct Reference {
    Tensors states;
    std::optional<Evaluator> evaluator;
  };

  ir::Values counterparts(uint32_t id) const;
  void start(Reference& reference, std::span<const HostTensor> inputs, const ir::Values& wanted) const;
  /// Nothing once the reference has failed, which only a fault that has been found can excuse.
  std::optional<Evaluator::Result> take(Reference& reference, ir::Value value) const;
  void carry_state(Reference& reference) const;
  void pair(ir::Value value, HostTensor actual, bool is_repeat);
  void judge(ir::Value value, const Evaluator::Result& expected, const HostTensor& actual, bool is_repeat);
  std::string reason_unmatched(ir::Value value) const;
  void add_unmatched(std::span<const uint32_t> ambiguous_ids, Comparison& comparison) const;

  const ir::Method& source_;
  const MethodDebug& debug_;
  SourceIndex index_;
  Judge judge_;
  bool accumulates_;
  Reference exact_, shadow_;

  /// For each thing that this call has yet to show: its id, and the source values to pair with it.
  std::vector<std::pair<uint32_t, ir::Values>> agenda_;
  size_t seen_ = 0;
  std::unordered_set<ir::Value> paired_in_call_;

  std::unordered_map<ir::Value, Comparison::Row> rows_;
  /// For a value that was computed on the way to another: that other.
  std::unordered_map<ir::Value, ir::Value> part_of_;
  std::unordered_set<ir::Value> random_;
  bool found_fault_ = false;
};

}  // namespace taper::inspect
