// Reductions.

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/groups.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

/// No dimensions means all of them.
Result<Axes> reduced_axes(const View& self, const Shape& dims) {
  return dims.rank() == 0 ? ~Axes{0} : wrap_axes(dims, self.rank());
}

/// Folds each group with `step`, starting from `initial` or else from its first element. Elements are first cast to
/// `via`.
template <class T>
Status fold(const View& self, const Result<Axes>& axes, bool keep, T (*step)(T, T), std::optional<T> initial, DType via,
            Output out, bool average = false) {
  TAPER_TRY(axes.status());
  const Groups groups(self, *axes);
  TAPER_EXPECT(initial || groups.size > 0, "cannot reduce an empty dimension of ", self.shape);
  TAPER_ASSIGN(const View result, out.resize(reduced_shape(self.shape, *axes, keep)));
  Reader<T> reader(groups.elements, via);
  Writer<T> writer(result);
  for (int64_t group = 0; group < groups.count; ++group) {
    T total = initial ? *initial : reader.next();
    for (int64_t i = initial ? 0 : 1; i < groups.size; ++i) total = step(total, reader.next());
    writer.put(average ? total / static_cast<T>(groups.size) : total);
  }
  return {};
}

Status sum(const View& self, const Shape& dims, bool keep, Unused /*dtype*/, Output out) {
  return with_wide_type(out.dtype(), [&]<class T>(T) {
    return fold<T>(self, reduced_axes(self, dims), keep, plus, 0, out.dtype(), out);
  });
}

Status mean(const View& self, const Shape& dims, bool keep, Unused /*dtype*/, Output out) {
  return fold<double>(self, reduced_axes(self, dims), keep, plus, 0, self.dtype, out, true);
}

Status mean_of_all(const View& self, Unused dtype, Output out) { return mean(self, {}, false, dtype, out); }

Status product(const View& self, const Shape& dims, bool keep, Output out) {
  return with_wide_type(out.dtype(), [&]<class T>(T) {
    return fold<T>(self, reduced_axes(self, dims), keep, multiplied, 1, out.dtype(), out);
  });
}

Status product_along(const View& self, int64_t dim, bool keep, Unused /*dtype*/, Output out) {
  return product(self, {dim}, keep, out);
}

Status product_of_all(const View& self, Unused /*dtype*/, Output out) { return product(self, {}, false, out); }

template <bool largest>
Status extreme(const View& self, const Shape& dims, bool keep, Output out) {
  return with_wide_type(out.dtype(), [&]<class T>(T) {
    return fold<T>(self, reduced_axes(self, dims), keep, largest ? maximum<T> : minimum<T>, std::nullopt, self.dtype,
                   out);
  });
}

template <bool largest>
Status extreme_of_all(const View& self, Output out) {
  return extreme<largest>(self, {}, false, out);
}

/// Unlike the other reductions, this one reduces nothing if the list is empty.
Status any(const View& self, std::optional<Shape> dims, bool keep, Output out) {
  return fold<int64_t>(self, dims ? wrap_axes(*dims, self.rank()) : ~Axes{0}, keep, maximum, 0, DType::boolean, out);
}

/// Stock files ask this of every row of attention scores, so rows of bools stop at their first true one.
Status any_along(const View& self, int64_t dim, bool keep, Output out) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank()));
  if (self.dtype != DType::boolean || axis != self.rank() - 1) return any(self, Shape{dim}, keep, out);
  TAPER_ASSIGN(const View result, out.resize(reduced_shape(self.shape, axis_bit(axis), keep)));
  Writer<int64_t> writer(result);
  const int64_t size = self.shape[axis];
  for (int64_t row = 0, rows = result.numel(); row < rows; ++row) {
    int64_t first = 0;
    while (first < size && self.data[row * size + first] == std::byte{0}) ++first;
    writer.put(first < size);
  }
  return {};
}

Status any_of_all(const View& self, Output out) { return any(self, std::nullopt, false, out); }

/// The first extreme element of each group, or its first NaN.
template <class T>
void locate(const Groups& groups, bool largest, const View* values, const View& indices) {
  Reader<T> reader(groups.elements);
  for (int64_t group = 0; group < groups.count; ++group) {
    T best = reader.next();
    int64_t place = 0;
    for (int64_t i = 1; i < groups.size; ++i) {
      const T value = reader.next();
      if (is_nan(best) || (largest ? value <= best : value >= best)) continue;
      best = value;
      place = i;
    }
    if (values != nullptr) store(*values, group, best);
    store(indices, group, place);
  }
}

Status find_extreme(const View& self, const Shape& dims, bool keep, bool largest, const Output* values,
                    Output indices) {
  TAPER_ASSIGN(const Axes axes, reduced_axes(self, dims));
  const Groups groups(self, axes);
  TAPER_EXPECT(groups.size > 0, "cannot reduce an empty dimension of ", self.shape);
  const Shape shape = reduced_shape(self.shape, axes, keep);
  TAPER_ASSIGN(const View places, indices.resize(shape));
  TAPER_ASSIGN(const View found, values != nullptr ? values->resize(shape) : View());
  with_wide_type(self.dtype,
                 [&]<class T>(T) { locate<T>(groups, largest, values != nullptr ? &found : nullptr, places); });
  return {};
}

template <bool largest>
Status extreme_index(const View& self, std::optional<int64_t> dim, bool keep, Output out) {
  return find_extreme(self, dim ? Shape{*dim} : Shape(), keep, largest, nullptr, out);
}

template <bool largest>
Status extreme_with_index(const View& self, int64_t dim, bool keep, Output values, Output indices) {
  return find_extreme(self, {dim}, keep, largest, &values, indices);
}

Status variance(const View& self, const Shape& dims, std::optional<double> correction, bool keep, Output out) {
  TAPER_ASSIGN(const Axes axes, reduced_axes(self, dims));
  TAPER_ASSIGN(const View result, out.resize(reduced_shape(self.shape, axes, keep)));
  const Groups groups(self, axes);
  const double freedom = maximum(0.0, static_cast<double>(groups.size) - correction.value_or(1));
  MomentReader moments(groups);
  Writer<double> writer(result);
  for (int64_t group = 0; group < groups.count; ++group) writer.put(moments.next().squares / freedom);
  return {};
}

Status variance_unbiased(const View& self, const Shape& dims, bool unbiased, bool keep, Output out) {
  return variance(self, dims, unbiased ? 1 : 0, keep, out);
}

Status variance_and_mean(const View& self, const Shape& dims, std::optional<double> correction, bool keep,
                         Output variances, Output means) {
  TAPER_TRY(variance(self, dims, correction, keep, variances));
  return mean(self, dims, keep, {}, means);
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                  \
  KERNEL(aten, amax, out, run<extreme<true>>)                \
  KERNEL(aten, amin, out, run<extreme<false>>)               \
  KERNEL(aten, any, all_out, run<any_of_all>)                \
  KERNEL(aten, any, dims_out, run<any>)                      \
  KERNEL(aten, any, out, run<any_along>)                     \
  KERNEL(aten, argmax, out, run<extreme_index<true>>)        \
  KERNEL(aten, argmin, out, run<extreme_index<false>>)       \
  KERNEL(aten, max, dim_max, run<extreme_with_index<true>>)  \
  KERNEL(aten, max, unary_out, run<extreme_of_all<true>>)    \
  KERNEL(aten, mean, dtype_out, run<mean_of_all>)            \
  KERNEL(aten, mean, out, run<mean>)                         \
  KERNEL(aten, min, dim_min, run<extreme_with_index<false>>) \
  KERNEL(aten, min, unary_out, run<extreme_of_all<false>>)   \
  KERNEL(aten, prod, int_out, run<product_along>)            \
  KERNEL(aten, prod, out, run<product_of_all>)               \
  KERNEL(aten, sum, IntList_out, run<sum>)                   \
  KERNEL(aten, var, correction_out, run<variance>)           \
  KERNEL(aten, var, out, run<variance_unbiased>)             \
  KERNEL(aten, var_mean, correction_out, run<variance_and_mean>)

TAPER_KERNEL_FAMILY(reduce_kernels, TAPER_TABLE)

}  // namespace taper::kernels
