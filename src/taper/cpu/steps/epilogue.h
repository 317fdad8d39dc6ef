#pragma once

#include <span>
#include <vector>

#include "taper/cpu/steps/steps.h"

namespace taper::cpu {

/// A chain's tail, for a head that makes its result as a matrix, one block at a time. A leading addition and clamp
/// happen in the head's registers; the rest are applied to each block just after it is stored.
class Epilogue {
 public:
  enum class Addend : bool { unsupported, supported };

  Epilogue() = default;
  /// The head's result has `shape` and is laid out in `order`, whose last axis gives the matrix its columns.
  Epilogue(Planner& planner, std::span<const Fused> tail, const Shape& shape, const Order& order, Addend addend);

  /// Its data is null if there is none.
  Source addend(const Frame& frame, int64_t row, int64_t column) const;
  Clamp clamp() const { return clamp_; }
  bool has_rest() const { return !rest_.empty(); }
  /// `block` starts at that row and column of the result.
  void apply_rest(const Frame& frame, int64_t row, int64_t column, Extent extent, Target block) const;
  /// The clamp too, for a head that has none of its own.
  void apply_all(const Frame& frame, int64_t row, int64_t column, Extent extent, Target block) const;

 private:
  struct Matrix {
    Ref start;
    int64_t row_stride = 0;
    int64_t column_stride = 0;

    Operand at(const Frame& frame, int64_t row, int64_t column) const;
  };
  struct Pass {
    Pointwise function;
    Matrix other;
  };

  static Matrix as_operand(Planner& planner, const View& view);

  Matrix addend_;
  Clamp clamp_{};
  std::vector<Pass> rest_;
};

}  // namespace taper::cpu
