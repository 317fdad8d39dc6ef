#pragma once

#include <algorithm>

#include "taper/cpu/planner.h"

namespace taper::cpu {

/// How the right-hand side of a product is packed: its columns are cut into panels, each a few whole vectors wide and
/// stored row after row, so that the kernel reads it in order.
class PanelLayout {
 public:
  PanelLayout(const Kernels& kernels, int64_t columns, int64_t depth);

  int64_t count() const { return vectors_.parts; }
  int64_t depth() const { return depth_; }
  int64_t floats() const { return offset(count()); }
  int64_t widest() const { return width(0); }

  /// The columns that `panels` hold, without the padding of the last.
  Range columns(Range panels) const { return {start(panels.begin), std::min(columns_, start(panels.end))}; }
  Range columns(int64_t panel) const { return columns({panel, panel + 1}); }
  /// With the padding.
  int64_t width(int64_t panel) const { return start(panel + 1) - start(panel); }
  int64_t offset(int64_t panel) const { return start(panel) * depth_; }

 private:
  int64_t start(int64_t panel) const { return vectors_.start(panel) * lanes_; }

  int64_t lanes_;
  int64_t columns_;
  int64_t depth_;
  Split vectors_;
};

/// A batch of packed matrices, one after another.
struct Panels {
  Ref start;
  PanelLayout layout;
};

/// Packs `weights`, whose axes are the batch, the columns, and then any number that together make the depth.
Panels pack_panels(Planner& planner, const View& weights);

using GemmKernel = void (*)(const GemmArgs& args);

/// Multiplies by some of the panels, in passes over the depth that keep a panel in cache.
///
/// `args` describes the whole product, but its columns, and so its `c`, `bias` and `addend`, start with the first of
/// `panels`. `args.panel` is the first of all, and null `a_columns` mean adjacent ones. `next` is the panel that will
/// be read after these.
void multiply(GemmKernel kernel, const GemmArgs& args, const PanelLayout& layout, Range panels, int64_t next);

/// The most depth that one call of the kernel gets.
constexpr int64_t max_pass_depth = 768;
/// 0, 1, 2 and so on: the `a_columns` of a plain matrix.
const int64_t* adjacent_columns();

inline Prefetch prefetch_of(const float* data, int64_t offset, int64_t floats) {
  // As an integer, because it may lie past the end of the data, which a prefetch does not mind.
  return {reinterpret_cast<uintptr_t>(data) + offset * sizeof(float), floats * int64_t{sizeof(float)}};
}

}  // namespace taper::cpu
