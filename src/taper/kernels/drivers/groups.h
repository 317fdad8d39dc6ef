#pragma once

#include <cstdint>

#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/drivers/cursor.h"

namespace taper::kernels {

/// A tensor seen as groups of the elements that differ only on some axes: what a reduction or a norm works on.
struct Groups {
  View elements;  ///< One whole group after another.
  int64_t count;
  int64_t size;

  Groups(const View& view, Axes axes)
      : elements(view.move_last(axes)),
        count(sizes_on(view.shape, ~axes).numel()),
        size(sizes_on(view.shape, axes).numel()) {}
};

struct Moments {
  double mean;
  double squares;  ///< The sum of squared distances from the mean.
};

/// The moments of one group after another. It takes two passes, which stays exact on data with a large offset.
class MomentReader {
 public:
  explicit MomentReader(const Groups& groups) : first_(groups.elements), second_(groups.elements), size_(groups.size) {}

  /// Takes the mean to be zero unless `centred`.
  Moments next(bool centred = true) {
    double sum = 0;
    for (int64_t i = 0; centred && i < size_; ++i) sum += first_.next();
    Moments moments{sum / static_cast<double>(size_), 0};
    for (int64_t i = 0; i < size_; ++i) {
      const double distance = second_.next() - moments.mean;
      moments.squares += distance * distance;
    }
    return moments;
  }

 private:
  Reader<double> first_;
  Reader<double> second_;
  int64_t size_;
};

}  // namespace taper::kernels
