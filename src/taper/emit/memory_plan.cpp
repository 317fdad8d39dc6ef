#include "taper/emit/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "taper/base/allocator.h"
#include "taper/base/limits.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::emit {
namespace {

using Indices = std::vector<uint32_t>;

/// The tighter method looks at each pair of overlapping lifetimes, so it gives way above this many pairs a lifetime.
constexpr size_t most_overlaps = 128;

class Planner {
 public:
  explicit Planner(std::span<const Lifetime> lifetimes) : lifetimes_(lifetimes) {
    plan_.offsets.resize(lifetimes.size());
  }

  MemoryPlan run() {
    const Indices by_start = sorted_by([](const Lifetime& a, const Lifetime& b) { return a.first < b.first; });
    if (const auto overlaps = find_overlaps(by_start)) {
      place_largest_first(*overlaps);
    } else {
      place_in_order(by_start);
    }
    return std::move(plan_);
  }

 private:
  uint64_t size(uint32_t index) const { return align_up(lifetimes_[index].bytes, buffer_alignment); }

  Indices sorted_by(bool (*before)(const Lifetime&, const Lifetime&)) const {
    Indices order(lifetimes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](uint32_t a, uint32_t b) { return before(lifetimes_[a], lifetimes_[b]); });
    return order;
  }

  void place(uint32_t index, uint64_t offset) {
    require(size(index) <= limits::planned_bytes - offset, "the tensors need more planned memory than the limit of {}",
            byte_count(limits::planned_bytes));
    plan_.offsets[index] = offset;
    plan_.bytes = std::max(plan_.bytes, offset + size(index));
  }

  /// For each lifetime, those that share a step with it. Nothing if there are too many.
  std::optional<std::vector<Indices>> find_overlaps(const Indices& by_start) const {
    std::vector<Indices> overlaps(lifetimes_.size());
    Indices live;
    size_t pairs = 0;
    for (const uint32_t index : by_start) {
      std::erase_if(live, [&](uint32_t other) { return lifetimes_[other].last < lifetimes_[index].first; });
      pairs += live.size();
      if (pairs > most_overlaps * lifetimes_.size()) return std::nullopt;
      overlaps[index] = live;
      for (const uint32_t other : live) overlaps[other].push_back(index);
      live.push_back(index);
    }
    return overlaps;
  }

  /// Each goes into the lowest gap that the larger ones, which are harder to fit, have left.
  void place_largest_first(const std::vector<Indices>& overlaps) {
    std::vector<bool> placed(lifetimes_.size());
    std::vector<std::pair<uint64_t, uint64_t>> taken;
    for (const uint32_t index : sorted_by([](const Lifetime&a, const Lifetime&b) { return a.bytes > b.bytes; })) {
      taken.clear();
      for (const uint32_t other : overlaps[index]) {
        if (placed[other]) taken.emplace_back(plan_.offsets[other], plan_.offsets[other] + size(other));
      }
      std::sort(taken.begin(), taken.end());
      uint64_t offset = 0;
      for (const auto& [begin, end] : taken) {
        if (offset + size(index) <= begin) break;
        offset = std::max(offset, end);
      }
      place(index, offset);
      placed[index] = true;
    }
  }

  /// Each takes the smallest block that has fallen free and is large enough, or else a new one.
  void place_in_order(const Indices& by_start) {
    using Block = std::pair<uint64_t, uint64_t>;  // Size and offset.
    std::multimap<size_t, Block> busy_until;
    std::multimap<uint64_t, uint64_t> free;
    for (const uint32_t index : by_start) {
      while (!busy_until.empty() && busy_until.begin()->first < lifetimes_[index].first) {
        free.insert(busy_until.extract(busy_until.begin()).mapped());
      }
      Block block{size(index), plan_.bytes};
      if (const auto fit = free.lower_bound(size(index)); fit != free.end()) {
        block = *fit;
        free.erase(fit);
      }
      place(index, block.second);
      busy_until.emplace(lifetimes_[index].last, block);
    }
  }

  std::span<const Lifetime> lifetimes_;
  MemoryPlan plan_;
};

}  // namespace

MemoryPlan plan_memory(std::span<const Lifetime> lifetimes) { return Planner(lifetimes).run(); }

}  // namespace taper::emit
