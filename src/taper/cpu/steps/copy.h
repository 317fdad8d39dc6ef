#pragma once

#include "taper/cpu/planner.h"
#include "taper/cpu/steps/blocks.h"

namespace taper::cpu {

/// Copies between two layouts of one shape, which is not empty.
class Copier {
 public:
  Copier(const View& source, const View& target);

  const Blocks& blocks() const { return blocks_; }
  void run(const Kernels& kernels, Range blocks, const void* source, void* target) const;

 private:
  Blocks blocks_;
  int64_t element_size_;
};

/// Adds a step that copies `source` to `target`, of the same shape and dtype.
void copy(Planner& planner, const View& source, const View& target);

// Each of these gives `view` itself if it already is what is asked for, and otherwise a copy.

/// Dense, with its axes laid out in `order`.
View in_order(Planner& planner, const View& view, const Order& order);
/// Dense and row-major. An absent view stays absent.
View dense(Planner& planner, const View& view);
/// With adjacent elements along the last axis.
View with_dense_rows(Planner& planner, const View& view);
View reshaped(Planner& planner, const View& view, const Shape& shape);
/// Two axes, with dense rows of `columns` elements.
View as_matrix(Planner& planner, const View& view, int64_t columns);

/// Copies `view` into the middle of `target`, `before` elements in along each axis, and fills the rest with `*value`,
/// which outlives the plan.
void pad_into(Planner& planner, const View& view, const Shape& before, const float* value, View target);

}  // namespace taper::cpu
