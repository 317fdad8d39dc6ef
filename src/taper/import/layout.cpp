#include "taper/import/layout.h"

namespace taper::import {
namespace {

struct Run {
  uint64_t size, stride;

  bool operator==(const Run&) const = default;
};

/// The fewest runs that visit the same addresses in the same order. Nothing if a size depends on data.
std::optional<std::vector<Run>> runs_of(const ExportedTensor& tensor) {
  std::vector<Run> runs;
  for (size_t axis = 0; axis < std::min(tensor.sizes.size(), tensor.strides.size()); ++axis) {
    if (!tensor.sizes[axis].example || !tensor.strides[axis].example) return std::nullopt;
    const Run run{static_cast<uint64_t>(*tensor.sizes[axis].example),
                  static_cast<uint64_t>(*tensor.strides[axis].example)};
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

}  // namespace taper::import
