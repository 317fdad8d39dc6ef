#include "taper/inspect/pairing.h"

#include <algorithm>
#include <set>

#include "taper/ir/sizes/bindings.h"
#include "taper/ir/walk.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::inspect {
namespace {

using ir::Node;
using ir::Value;
using Row = Comparison::Row;

HostTensor dequantized(const HostTensor& integers, const Grid& grid) {
  HostTensor reals = HostTensor::allocate(DType::f32, integers.shape());
  const int64_t count = reals.numel();
  for (int64_t i = 0; i < count; ++i)
    reals.mutable_data<float>()[i] =
        static_cast<float>(integers.at(i) - grid.zero_point) * static_cast<float>(grid.scale);
  return reals;
}

/// The source node that computes the value. Those that only pass it on come later among its origins.
const ir::SourceNode* maker_of(Value value) {
  if (!value.origins().empty()) return value.origins().front().node;
  return value.producer() != nullptr && !value.producer()->covers().empty() ? value.producer()->covers().back()
                                                                            : nullptr;
}

template <class Entry>
void sort_by_source(std::vector<Entry>& entries) {
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tuple(a.source.index, a.output, a.source.name) < std::tuple(b.source.index, b.output, b.source.name);
  });
}

}  // namespace

Pairing::Pairing(const ir::Method& source, const MethodDebug& debug, bool accumulates)
    : source_(source), debug_(debug), index_(*source.graph), judge_(index_, debug), accumulates_(accumulates) {
  for (const ir::State& state : source.states) shadow_.states.push_back(state.initial);
  exact_.states = shadow_.states;
}

ir::Values Pairing::counterparts(uint32_t id) const {
  const auto found = debug_.values.find(id);
  if (found == debug_.values.end()) return {};
  ir::Values values;
  for (const OutputOf& origin : found->second.origins) {
    const Value value = index_.find(origin);
    if (value && value.producer() != nullptr) values.push_back(value);
  }
  // Importing numbers the values in the order of their nodes.
  std::sort(values.begin(), values.end(), [](Value a, Value b) { return a.id() < b.id(); });
  return values;
}

void Pairing::start(Reference& reference, std::span<const HostTensor> inputs, const ir::Values& wanted) const {
  Tensors all(inputs.begin(), inputs.end());
  all.insert(all.end(), reference.states.begin(), reference.states.end());
  ir::SizeBindings sizes;
  reference::bind_inputs(*source_.graph, all, sizes);
  Known given;
  for (size_t i = 0; i < all.size(); ++i) given[source_.graph->inputs()[i]] = all[i];
  reference.evaluator.emplace(given, sizes, wanted);
}

void Pairing::begin_call(std::span<const HostTensor> inputs, std::span<const uint32_t> shown) {
  // A source value may be shown several times: before and after it is quantized, or inside and outside a delegate.
  // The first counts, since some readers may take it before it is quantized.
  agenda_.assign(shown.size(), {});
  paired_in_call_.clear();
  seen_ = 0;
  ir::Values wanted = source_.graph->outputs();
  for (size_t i = 0; i < shown.size(); ++i) {
    agenda_[i].first = shown[i];
    for (const Value value : counterparts(shown[i])) {
      if (!paired_in_call_.insert(value).second) continue;
      agenda_[i].second.push_back(value);
      wanted.push_back(value);
    }
  }
  start(shadow_, inputs, wanted);
  if (accumulates_) start(exact_, inputs, wanted);
}

void Pairing::see(uint32_t id, const StridedView& view) {
  require(seen_ < agenda_.size() && agenda_[seen_].first == id,
          "the program takes another path each time it runs, so its values cannot be paired");
  const ir::Values& values = agenda_[seen_++].second;
  if (values.empty()) return;
  const HostTensor tensor = HostTensor::copy_of(view);
  const std::optional<Grid>& grid = debug_.values.at(id).grid;
  for (const Value value : values) {
    HostTensor actual = grid && is_float(value.dtype()) ? dequantized(tensor, *grid) : tensor;
    // It may stand for a view of itself.
    if (is_static(value.shape()) && value.numel().value() == actual.numel())
      actual = actual.reshaped(static_shape(value.shape()));
    pair(value, actual, false);
  }
}

void Pairing::end_call(const session::Results& results) {
  const ir::Values outputs = source_.graph->outputs();
  const size_t count = source_.user_output_count();
  require(results.outputs.size() == count, "the source has {}, but there are {} to compare with",
          counted(count, "output"), results.outputs.size());
  const auto pair_output = [&](size_t place, const HostTensor& actual) {
    const Value value = outputs[place];
    pair(value, actual, !paired_in_call_.insert(value).second);
    const auto row = rows_.find(value);
    if (row == rows_.end()) return;
    row->second.is_model_output = true;
    if (maker_of(value) == nullptr)
      row->second.source = {static_cast<uint32_t>(source_.sources->size()), fmt::format("output_{}", place), "output"};
  };
  for (size_t i = 0; i < count; ++i) pair_output(i, results.outputs[i]);
  for (const session::UpdatedInput& updated : results.updated_inputs) {
    const auto place = std::find(source_.mutated.begin(), source_.mutated.end(), updated.index);
    if (place != source_.mutated.end()) pair_output(count + (place - source_.mutated.begin()), updated.value);
  }
  carry_state(shadow_);
  carry_state(exact_);
}

void Pairing::carry_state(Reference& reference) const {
  const ir::Values outputs = source_.graph->outputs();
  for (size_t i = 0; i < source_.mutated.size(); ++i) {
    if (source_.mutated[i] < source_.user_input_count()) continue;
    if (const auto written = take(reference, outputs[source_.user_output_count() + i]))
      reference.states[source_.mutated[i] - source_.user_input_count()] = written->tensor;
  }
  reference.evaluator.reset();
}

std::optional<Evaluator::Result> Pairing::take(Reference& reference, Value value) const {
  if (!reference.evaluator) return std::nullopt;
  try {
    return reference.evaluator->take(value);
  } catch (const Error&) {
    if (!found_fault_) throw;
    reference.evaluator.reset();
    return std::nullopt;
  }
}

void Pairing::pair(Value value, HostTensor actual, bool is_repeat) {
  const std::optional<Evaluator::Result> exact = take(exact_, value);
  const std::optional<Evaluator::Result> shadow = take(shadow_, value);
  if (!shadow) return;
  const std::vector<const Node*>& nodes = shadow->derivation->nodes;
  if (std::any_of(nodes.begin(), nodes.end(), [](const Node* node) { return is_random(*node); })) {
    for (const Node* node : nodes) random_.insert(node->results().begin(), node->results().end());
  }
  const auto& given = shadow->derivation->given;
  const bool is_unknown = random_.contains(value) || std::any_of(given.begin(), given.end(), [&](const auto& entry) {
                            return random_.contains(entry.first) && !paired_in_call_.contains(entry.first);
                          });
  if (is_unknown) {
    random_.insert(value);
  } else {
    judge(value, *shadow, actual, is_repeat);
    if (exact && !is_repeat && exact->tensor.shape() == actual.shape())
      rows_[value].accumulated.add(exact->tensor, actual);
  }
  if (actual.shape() != shadow->tensor.shape()) return;
  actual = actual.converted(value.dtype());
  shadow_.evaluator->replace(value, actual);
  if (is_unknown && exact) exact_.evaluator->replace(value, actual);
}

void Pairing::judge(Value value, const Evaluator::Result& expected, const HostTensor& actual, bool is_repeat) {
  Row& row = rows_[value];
  if (expected.tensor.shape() != actual.shape()) {
    row.problem = fmt::format("expected the shape {}, found {}", expected.tensor.shape(), actual.shape());
    row.diverges = found_fault_ = true;
    return;
  }
  const Judge::Verdict verdict = judge_.judge(value, expected, Gap(expected.tensor, actual));
  if (is_repeat && !verdict.is_fault) return;
  if (is_repeat) row.problem = "the program computed it, and then returned something else";
  row.own.add(expected.tensor, actual);
  row.allowed = std::max(row.allowed, verdict.allowed);
  row.diverges |= verdict.is_fault;
  found_fault_ |= verdict.is_fault;

  std::set<const ir::SourceNode*> named{maker_of(value), nullptr};
  row.fused.clear();
  for (const Node* node : expected.derivation->nodes) {
    for (const Value result : node->results()) {
      if (result == value || index_.is_fixed(result) || paired_in_call_.contains(result)) continue;
      part_of_.try_emplace(result, value);
      if (named.insert(maker_of(result)).second) row.fused.push_back(maker_of(result)->name);
    }
  }
}

std::string Pairing::reason_unmatched(Value value) const {
  if (&value.graph() != source_.graph.get()) return "it is inside a branch or a loop; the results of that are compared";
  if (random_.contains(value)) return "it depends on random numbers";
  if (index_.is_fixed(value)) return "it depends only on weights and constants";
  if (value.producer() == nullptr) return "it is an input, unchanged";
  if (debug_.name.empty()) return "the program has no debug data";
  if (value.uses().empty()) return "nothing uses it";
  const auto whole = part_of_.find(value);
  if (whole == part_of_.end() || maker_of(whole->second) == nullptr) return "the program does not show it";
  return fmt::format("fused, or inside a delegate that does not show it; it is compared as part of {}",
                     maker_of(whole->second)->name);
}

void Pairing::add_unmatched(std::span<const uint32_t> ambiguous_ids, Comparison& comparison) const {
  std::unordered_set<Value> ambiguous, listed;
  for (const uint32_t id : ambiguous_ids) {
    for (const Value value : counterparts(id)) ambiguous.insert(value);
  }
  std::vector<bool> has_value(source_.sources->size());
  const auto list = [&](Value value) {
    if (!listed.insert(value).second) return;
    for (const ir::Origin& origin : value.origins()) {
      has_value[origin.node->index] = true;
      if (rows_.contains(value)) continue;
      comparison.unmatched.push_back({*origin.node, origin.output,
                                      ambiguous.contains(value)
                                          ? "ambiguous: the dump has several tensors that could be it"
                                          : reason_unmatched(value)});
    }
  };
  for (const Value value : source_.graph->inputs()) list(value);
  for (const Value value : source_.graph->outputs()) list(value);
  walk(*source_.graph, [&](const Node& node) {
    for (const Value value : node.inputs()) list(value);
    for (const Value value : node.results()) list(value);
  });
  for (const ir::SourceNode& node : *source_.sources) {
    if (!has_value[node.index]) comparison.unmatched.push_back({node, 0, "it gives no tensor that is used"});
  }
}

Comparison Pairing::finish(std::span<const uint32_t> ambiguous_ids) const {
  Comparison comparison;
  for (auto [value, row] : rows_) {
    if (value.origins().empty()) {
      if (maker_of(value) != nullptr) row.source = *maker_of(value);
      comparison.rows.push_back(row);
    }
    for (const ir::Origin& origin : value.origins()) {
      row.source = *origin.node;
      row.output = origin.output;
      comparison.rows.push_back(row);
      row.diverges = false;  // The later origins only pass the value on.
    }
  }
  add_unmatched(ambiguous_ids, comparison);
  sort_by_source(comparison.rows);
  sort_by_source(comparison.unmatched);
  return comparison;
}

}  // namespace taper::inspect
