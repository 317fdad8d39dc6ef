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

/// Fills `target` with `value`, but for an interior of `shape` that starts `before` elements in. Returns the interior.
View fill_border(Planner& planner, View target, const Shape& before, const Shape& shape, float value);
/// Room for an image of `shape` and a border around it.
View allocate_padded_image(Planner& planner, Shape shape, const Pair& before, const Pair& after, const Order& order);

}  // namespace taper::cpu
