#include "taper/inspect/compare.h"

#include <algorithm>
#include <set>

#include "taper/inspect/pairing.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::inspect {
namespace {

using Row = Comparison::Row;
using Outputs = std::vector<std::vector<HostTensor>>;

Outputs outputs_of(Subject& subject, const Calls& calls) {
  subject.restart();
  Outputs outputs;
  for (const auto& inputs : calls) outputs.push_back(subject.call(inputs, {}).outputs);
  return outputs;
}

/// How `probed` differs from `shipped` by more than `tolerance` times the dtype's rounding, or nothing.
std::string difference(const Outputs& shipped, const Outputs& probed, double tolerance) {
  for (size_t call = 0; call < shipped.size(); ++call) {
    for (size_t i = 0; i < shipped[call].size(); ++i) {
      const HostTensor &before = shipped[call][i], &after = probed[call][i];
      if (before.shape() != after.shape()) return fmt::format("changed the shape of output {}", i);
      const Gap gap(before, after);
      if (gap.non_finite_mismatches() > 0 || gap.relative_l2() > tolerance * rounding_tolerance(before.dtype()))
        return fmt::format("changed output {} by {:.3g} of its size", i, gap.relative_l2());
    }
  }
  return {};
}

bool draws_random_numbers(const ir::Graph& graph) {
  bool found = false;
  for (const ir::Node& node : graph) found |= is_random(node);
  return found;
}

/// The ids that the subject shows in each call.
std::vector<std::vector<uint32_t>> survey(Subject& subject, const Calls& calls) {
  subject.restart();
  std::vector<std::vector<uint32_t>> shown(calls.size());
  for (size_t i = 0; i < calls.size(); ++i)
    subject.call(calls[i], [&](uint32_t id, const StridedView&) { shown[i].push_back(id); });
  return shown;
}

std::pair<uint32_t, uint32_t> place_of(const auto& entry) { return {entry.source.index, entry.output}; }

using Places = std::set<std::pair<uint32_t, uint32_t>>;

/// A fused row hands its blame to the part of it that diverges by itself.
void narrow_down(Row& fused, const Comparison& finer, const Places& shown) {
  const auto is_guilty_part = [&](const Row& row) {
    return row.diverges && !shown.contains(place_of(row)) &&
           std::count(fused.fused.begin(), fused.fused.end(), row.source.name) > 0;
  };
  const auto same = std::find_if(finer.rows.begin(), finer.rows.end(),
                                 [&](const Row& row) { return place_of(row) == place_of(fused); });
  if (same == finer.rows.end() || std::none_of(finer.rows.begin(), finer.rows.end(), is_guilty_part)) return;
  fused.own = same->own;
  fused.diverges = same->diverges;
}

/// Adds the rows that only `finer` has. They diverge only where the shipped program does.
void merge(Comparison& shipped, const Comparison& finer) {
  Places places;
  for (const Row& row : shipped.rows) places.insert(place_of(row));
  std::set<std::string> suspects;
  for (Row& row : shipped.rows) {
    if (!row.diverges) continue;
    suspects.insert(row.fused.begin(), row.fused.end());
    narrow_down(row, finer, places);
  }
  for (Row row : finer.rows) {
    if (!places.insert(place_of(row)).second) continue;
    row.probed = true;
    row.diverges = row.diverges && suspects.contains(row.source.name);
    shipped.rows.push_back(std::move(row));
  }
  std::stable_sort(shipped.rows.begin(), shipped.rows.end(),
                   [](const Row& a, const Row& b) { return place_of(a) < place_of(b); });
  shipped.unmatched = finer.unmatched;
  std::erase_if(shipped.unmatched, [&](const Comparison::Unmatched& each) { return places.contains(place_of(each)); });
}

}  // namespace

Comparison compare(const Inquiry& inquiry, Subject& subject) {
  const Outputs untouched = outputs_of(subject, inquiry.calls);
  const std::vector<std::vector<uint32_t>> shown = survey(subject, inquiry.calls);
  Pairing pairing(inquiry.source, inquiry.debug, inquiry.accumulates);
  subject.restart();
  Outputs probed;
  for (size_t i = 0; i < inquiry.calls.size(); ++i) {
    pairing.begin_call(inquiry.calls[i], shown[i]);
    const session::Results results =
        subject.call(inquiry.calls[i], [&](uint32_t id, const StridedView& view) { pairing.see(id, view); });
    pairing.end_call(results);
    probed.push_back(results.outputs);
  }
  Comparison comparison = pairing.finish(subject.ambiguous_values());
  const std::string change = draws_random_numbers(*inquiry.source.graph) ? "" : difference(untouched, probed, 0);
  if (!change.empty()) comparison.probing_effect = "reading the program's values " + change;
  return comparison;
}

Comparison compare(const Inquiry& inquiry, Subject& shipped, Subject& unfused) {
  Comparison comparison = compare(inquiry, shipped);
  if (survey(shipped, inquiry.calls) == survey(unfused, inquiry.calls)) return comparison;
  const Comparison finer = compare(inquiry, unfused);
  // Fusion may round differently, which a model can amplify. It matters when only one of the two has a fault.
  const bool verdicts_differ = (comparison.first_divergence() == nullptr) != (finer.first_divergence() == nullptr);
  if (verdicts_differ && comparison.probing_effect.empty()) {
    const std::string change = difference(outputs_of(shipped, inquiry.calls), outputs_of(unfused, inquiry.calls), 1);
    if (!change.empty()) comparison.probing_effect = "turning fusion off " + change;
  }
  merge(comparison, finer);
  return comparison;
}

}  // namespace taper::inspect
