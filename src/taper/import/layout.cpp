#include "taper/import/layout.h"

#include <algorithm>

#include "taper/ir/text/expression.h"
#include "taper/support/error.h"

namespace taper::import {
namespace {

struct Run {
  uint64_t size, stride;

  bool operator==(const Run&) const = default;
};

/// The number, with one large prime for every symbol. Whether strides fit their sizes does not depend on those.
std::optional<int64_t> with_stand_ins(const ExportedNumber& number) {
  if (number.expression.empty()) return number.example;
  try {
    const auto size =
        to_size(ir::parse_expression(number.expression), [](const std::string&) { return ir::Dim(10007); });
    return size ? std::optional(size->value()) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The fewest runs that visit the same addresses in the same order. Nothing if a size cannot be worked out.
std::optional<std::vector<Run>> runs_of(const ExportedTensor& tensor) {
  const auto has_examples = [](const std::vector<ExportedNumber>& numbers) {
    return std::all_of(numbers.begin(), numbers.end(),
                       [](const ExportedNumber& each) { return each.example.has_value(); });
  };
  // A size that depends on data has no example.
  const bool sampled = has_examples(tensor.sizes) && has_examples(tensor.strides);
  const auto value_of = [&](const ExportedNumber& number) { return sampled ? number.example : with_stand_ins(number); };
  std::vector<Run> runs;
  for (size_t axis = 0; axis < std::min(tensor.sizes.size(), tensor.strides.size()); ++axis) {
    const std::optional<int64_t> size = value_of(tensor.sizes[axis]), stride = value_of(tensor.strides[axis]);
    if (!size || !stride) return std::nullopt;
    const Run run{static_cast<uint64_t>(*size), static_cast<uint64_t>(*stride)};
    if (run.size == 0) return std::vector<Run>();
    if (run.size == 1) continue;
    if (!runs.empty() && runs.back().stride == run.size * run.stride) {
      runs.back() = {runs.back().size * run.size, run.stride};
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

}  // namespace

bool walk_alike(const ExportedTensor& a, const ExportedTensor& b) {
  return a.dtype == b.dtype && a.offset.example == b.offset.example && runs_of(a) == runs_of(b);
}

bool is_row_major(const ExportedTensor& tensor) {
  const std::optional<std::vector<Run>> runs = runs_of(tensor);
  return tensor.offset.example == 0 && runs && (runs->empty() || (runs->size() == 1 && runs->front().stride == 1));
}

bool may_overlap_itself(const ExportedTensor& tensor) {
  std::optional<std::vector<Run>> runs = runs_of(tensor);
  if (!runs) return true;
  std::sort(runs->begin(), runs->end(), [](const Run& a, const Run& b) { return a.stride < b.stride; });
  uint64_t reach = 1;
  for (const Run& run : *runs) {
    if (run.stride < reach) return true;
    reach += (run.size - 1) * run.stride;
  }
  return false;
}

}  // namespace taper::import
