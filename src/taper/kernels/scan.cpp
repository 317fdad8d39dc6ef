// Operators that run along one axis: running totals, sorting and searching.

#include <algorithm>

#include "taper/kernels/drivers/elementwise.h"
#include "taper/kernels/drivers/groups.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

Status cumsum(const View& self, int64_t dim, Unused /*dtype*/, Output out) {
  TAPER_ASSIGN(const Axes axis, wrap_axes({dim}, self.rank()));
  TAPER_ASSIGN(const View result, out.resize(self.shape));
  const Groups groups(self, axis);
  with_wide_type(result.dtype, [&]<class T>(T total) {
    Reader<T> reader(groups.elements, result.dtype);
    Writer<T> writer(result.move_last(axis));
    for (int64_t i = 0; i < result.numel(); ++i) {
      total = i % groups.size == 0 ? reader.next() : plus(total, reader.next());
      writer.put(total);
    }
  });
  return {};
}

/// Of equal elements the last one counts, and NaN beats every number.
template <class T>
void track_minimum(const Groups& groups, const View& values, const View& indices) {
  Reader<T> reader(groups.elements);
  Writer<T> value_writer(values);
  Writer<int64_t> index_writer(indices);
  T best = 0;
  int64_t place = 0;
  for (int64_t i = 0; i < values.numel(); ++i) {
    const T value = reader.next();
    if (i % groups.size == 0 || is_nan(value) || value <= best) {
      best = value;
      place = i % groups.size;
    }
    value_writer.put(best);
    index_writer.put(place);
  }
}

Status cummin(const View& self, int64_t dim, Output values, Output indices) {
  TAPER_ASSIGN(const Axes axis, wrap_axes({dim}, self.rank()));
  TAPER_ASSIGN(const View found, values.resize(self.shape));
  TAPER_ASSIGN(const View places, indices.resize(self.shape));
  with_wide_type(self.dtype, [&]<class T>(T) {
    track_minimum<T>(Groups(self, axis), found.move_last(axis), places.move_last(axis));
  });
  return {};
}

template <class T>
struct Ranked {
  T value;
  int64_t index;
};

/// Writes the first `k` of each sorted group. Equal values keep their order.
template <class T>
Status write_sorted(const Groups& groups, int64_t k, bool descending, const View& values, const View& indices,
                    Scratch scratch) {
  TAPER_ASSIGN(Ranked<T> * items, scratch.take<Ranked<T>>(groups.size));
  const auto before = [&](const Ranked<T>& a, const Ranked<T>& b) {
    if (sorts_below(a.value, b.value)) return !descending;
    return sorts_below(b.value, a.value) ? descending : a.index < b.index;
  };
  Reader<T> reader(groups.elements);
  Writer<T> value_writer(values);
  Writer<int64_t> index_writer(indices);
  for (int64_t group = 0; k > 0 && group < groups.count; ++group) {
    for (int64_t i = 0; i < groups.size; ++i) items[i] = {reader.next(), i};
    std::partial_sort(items, items + k, items + groups.size, before);
    for (int64_t i = 0; i < k; ++i) {
      value_writer.put(items[i].value);
      index_writer.put(items[i].index);
    }
  }
  return {};
}

Status topk(const View& self, int64_t k, int64_t dim, bool largest, Unused /*sorted*/, Output values, Output indices,
            Scratch scratch) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank()));
  const Groups groups(self, axis_bit(axis));
  TAPER_EXPECT(k >= (self.rank() == 0 ? 1 : 0) && k <= groups.size, "cannot take ", k, " of ", groups.size,
               " elements");
  Shape shape = self.shape;
  if (shape.rank() > 0) shape[axis] = k;
  TAPER_ASSIGN(const View found, values.resize(shape));
  TAPER_ASSIGN(const View places, indices.resize(shape));
  return with_wide_type(self.dtype, [&]<class T>(T) {
    return write_sorted<T>(groups, k, largest, found.move_last(axis_bit(axis)), places.move_last(axis_bit(axis)),
                           scratch);
  });
}

Status sort(const View& self, int64_t dim, bool descending, Output values, Output indices, Scratch scratch) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank()));
  return topk(self, self.at_least_1d().shape[axis], dim, descending, {}, values, indices, scratch);
}

size_t topk_scratch(EValue::List args) { return longest_axis(args, 0) * sizeof(Ranked<double>); }

Status bucketize(Operand self, const Tensor& boundaries, Unused /*out_int32*/, bool right, Output out) {
  TAPER_EXPECT(boundaries.rank() == 1, "expected 1-d boundaries, found ", boundaries.shape());
  const View input = self.view();
  const View edges = boundaries;
  TAPER_ASSIGN(const View result, out.resize(input.shape));
  const DType dtype = result_type({self, boundaries});
  with_wide_type(dtype, [&]<class T>(T) {
    Reader<T> reader(input, dtype);
    for (int64_t i = 0; i < result.numel(); ++i) {
      const T value = reader.next();
      int64_t low = 0;
      for (int64_t high = edges.numel(); low < high;) {
        const int64_t middle = (low + high) / 2;
        const T edge = load<T>(edges, middle);
        if (right ? edge > value : edge >= value) {
          high = middle;
        } else {
          low = middle + 1;
        }
      }
      store(result, i, low);
    }
  });
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                           \
  KERNEL(aten, bucketize, Scalar_out, run<bucketize>) \
  KERNEL(aten, bucketize, Tensor_out, run<bucketize>) \
  KERNEL(aten, cummin, out, run<cummin>)              \
  KERNEL(aten, cumsum, out, run<cumsum>)              \
  KERNEL(aten, topk, values, run<topk>, topk_scratch) \
  KERNEL(taper, sort, out, run<sort>, topk_scratch)

TAPER_KERNEL_FAMILY(scan_kernels, TAPER_TABLE)

}  // namespace taper::kernels
