// Operators that read or write at indices held in tensors. Each index is checked just before it is used.

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

using Indices = ListOf<const Tensor*>;

bool is_mask(DType dtype) { return dtype == DType::boolean || dtype == DType::u8; }

Status check_index(int64_t index, int64_t lowest, int64_t size) {
  TAPER_EXPECT(index >= lowest && index < size, "index ", index, " is out of range for a dimension of size ", size);
  return {};
}

Status check_index_dtype(DType dtype) {
  TAPER_EXPECT(is_integer(dtype), "expected integer indices, found ", dtype);
  return {};
}

int64_t count_nonzero(const View& view) {
  Reader<int64_t> reader(view, DType::boolean);
  int64_t count = 0;
  for (int64_t left = view.numel(); left > 0; --left) count += reader.next();
  return count;
}

/// Combines the element `there` into the element `here`.
template <double (*real)(double, double), int64_t (*integer)(int64_t, int64_t)>
void combine_element(Run here, Run there) {
  if (is_float(here.dtype)) {
    store(here, real(load<double>(here), load<double>(there)));
  } else {
    store(here, integer(load<int64_t>(here), load<int64_t>(there)));
  }
}

/// NumPy's advanced indexing: the index tensors broadcast together, and each place of theirs picks one slice.
class Selection {
 public:
  explicit Selection(const View& self) : self_(self) {}

  /// Indexes `axis`, or as many axes from there as a mask has. Only `index` and `index_put` allow negative indices.
  Status add(int axis, const Tensor& index, bool from_end) {
    const bool mask = is_mask(index.dtype());
    const int end = axis + (mask ? index.rank() : 1);
    TAPER_EXPECT(end > axis && end <= self_.rank(), "the indices do not fit a tensor of shape ", self_.shape);
    TAPER_TRY(mask ? Status() : check_index_dtype(index.dtype()));
    TAPER_EXPECT(!mask || sizes_on(self_.shape, axis_range(axis, end)) == index.shape(), "a mask of shape ",
                 index.shape(), " does not fit dimension ", axis, " of ", self_.shape);
    TAPER_ASSIGN(places_, broadcast_shapes(places_, mask ? Shape{count_nonzero(index)} : index.shape()));
    if (count_ == 0 || axis > end_) position_ = count_ == 0 ? axis : 0;
    parts_[count_++] = {&index, Cursor(), self_.shape.product(axis, end), self_.strides[end - 1], 0, from_end};
    axes_ |= axis_range(axis, end);
    end_ = end;
    return {};
  }

  Status add(Indices indices) {
    int64_t axis = 0;
    for (int64_t i = 0; i < indices.size(); ++i) {
      if (indices[i] != nullptr) TAPER_TRY(add(static_cast<int>(least(axis, max_rank)), *indices[i], true));
      axis = indices[i] != nullptr ? end_ : axis + 1;
    }
    return {};
  }

  /// The places stand where the indexed axes stood if those are adjacent, and first otherwise.
  Result<Shape> shape() const { return spliced(sizes_on(self_.shape, ~axes_), position_, position_, places_); }

  /// Calls `visit(slice of self, slice of other, its length)` for each place. `other` has the selection's shape.
  Status for_each(const View& other, void (*visit)(Cursor&, Cursor&, int64_t)) {
    const View slice = self_.keep(~axes_);
    if (other.numel() == 0) return {};
    for (Part& part : std::span(parts_, count_)) {
      const View index = *part.index;
      part.cursor = Cursor(is_mask(index.dtype) ? index : *index.broadcast(places_));
    }
    Cursor here(slice);
    Cursor there(other.move_last(~axis_range(position_, position_ + places_.rank())));
    for (int64_t left = places_.numel(); left > 0; --left) {
      int64_t offset = 0;
      for (Part& part : std::span(parts_, count_)) {
        const int64_t index = part.next();
        TAPER_TRY(check_index(index, part.from_end ? -part.size : 0, part.size));
        offset += (index < 0 ? index + part.size : index) * part.stride;
      }
      here.restart(self_.address(offset));
      visit(here, there, slice.numel());
    }
    return {};
  }

 private:
  struct Part {
    const Tensor* index;
    Cursor cursor;
    int64_t size, stride, scanned;
    bool from_end;

    /// A mask gives the flat positions of its true elements, over and over, which is how it broadcasts.
    int64_t next() {
      if (!is_mask(index->dtype())) return load<int64_t>(cursor.take(1));
      for (int64_t tried = 0; tried < size; ++tried) {
        const int64_t position = scanned++ % size;
        if (index->data<uint8_t>()[position] != 0) return position;
      }
      return size;
    }
  };

  View self_;
  Part parts_[max_rank];
  size_t count_ = 0;
  Shape places_;
  Axes axes_ = 0;
  int position_ = 0;
  int end_ = 0;
};

void write_slice(Cursor& here, Cursor& there, int64_t length) { copy(there, here, length); }
void add_slice(Cursor& here, Cursor& there, int64_t length) {
  for (; length > 0; --length) combine_element<plus, plus>(here.take(1), there.take(1));
}

Status read_selection(Selection& selection, Output out) {
  TAPER_ASSIGN(const Shape shape, selection.shape());
  TAPER_ASSIGN(const View result, out.resize(shape));
  return selection.for_each(result, copy);
}

Status index(const View& self, Indices indices, Output out) {
  Selection selection(self);
  TAPER_TRY(selection.add(indices));
  return read_selection(selection, out);
}

Status index_put_in_place(Output self, Indices indices, const View& values, bool accumulate) {
  TAPER_ASSIGN(const View target, self.resize(self.tensor().shape()));
  Selection selection(target);
  TAPER_TRY(selection.add(indices));
  TAPER_ASSIGN(const Shape shape, selection.shape());
  View source = values;
  while (source.rank() > shape.rank() && source.shape[0] == 1) source = source.select(0, 0);
  TAPER_ASSIGN(source, source.broadcast(shape));
  return selection.for_each(source, accumulate ? add_slice : write_slice);
}

Status index_put(const View& self, Indices indices, const View& values, bool accumulate, Output out) {
  TAPER_TRY(out.assign(self));
  return index_put_in_place(out, indices, values, accumulate);
}

Status select_along(const View& self, int axis, const Tensor& indices, Output out) {
  TAPER_EXPECT(!is_mask(indices.dtype()), "expected integer indices, found ", indices.dtype());
  Selection selection(self);
  TAPER_TRY(selection.add(axis, indices, false));
  return read_selection(selection, out);
}

Status index_select(const View& self, int64_t dim, const Tensor& indices, Output out) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank()));
  TAPER_EXPECT(indices.rank() <= 1 && (self.rank() > 0 || indices.numel() == 1), "cannot select from ", self.shape,
               " with indices of shape ", indices.shape());
  const Tensor list(indices.dtype(), self.rank() == 0 ? Shape() : Shape{indices.numel()},
                    const_cast<void*>(indices.data()), indices.capacity());
  return select_along(self.at_least_1d(), axis, list, out);
}

Status embedding(const View& weight, const Tensor& indices, Unused /*padding_idx*/, Unused /*scale_grad_by_freq*/,
                 Unused /*sparse*/, Output out) {
  return select_along(weight, 0, indices, out);
}

/// The corner of `view` that has the shape of `indices`, except on `axis`.
Result<View> corner(const View& view, const View& indices, int axis) {
  View result = view.at_least_1d();
  const Shape shape = indices.at_least_1d().shape;
  bool fits = result.rank() == shape.rank();
  for (int i = 0; fits && i < shape.rank(); ++i) fits = i == axis || shape[i] <= result.shape[i];
  TAPER_EXPECT(fits, "indices of shape ", indices.shape, " do not fit a tensor of shape ", view.shape);
  result.shape = shape;
  return result;
}

/// Calls `visit(element of self, element of other)` for each index, which replaces the coordinate on `dim`.
Status for_each_index(const View& self, int64_t dim, const View& indices, const View& other, void (*visit)(Run, Run)) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank()));
  if (indices.numel() == 0) return {};
  TAPER_TRY(check_index_dtype(indices.dtype));
  TAPER_ASSIGN(View starts, corner(self, indices, axis));
  TAPER_ASSIGN(const View paired, corner(other, indices, -1));
  const int64_t size = self.at_least_1d().shape[axis];
  const int64_t stride = std::exchange(starts.strides[axis], 0);
  Reader<int64_t> reader(indices);
  Cursor here(starts);
  Cursor there(paired);
  for (int64_t left = indices.numel(); left > 0; --left) {
    const int64_t index = reader.next();
    TAPER_TRY(check_index(index, 0, size));
    visit(Run(self.dtype, here.take(1).data, stride).from(index), there.take(1));
  }
  return {};
}

void read_element(Run here, Run there) { transfer(here, there, 1); }
void write_element(Run here, Run there) { transfer(there, here, 1); }

Status gather(const View& self, int64_t dim, const View& indices, Unused /*sparse_grad*/, Output out) {
  TAPER_ASSIGN(const View result, out.resize(indices.shape));
  return for_each_index(self, dim, indices, result, read_element);
}

template <void (*update)(Run, Run)>
Status scatter(const View& self, int64_t dim, const View& indices, Operand source, Output out) {
  TAPER_TRY(out.assign(self));
  const View values = source.is_number() ? *source.view().broadcast(indices.shape) : source.view();
  return for_each_index(out.tensor(), dim, indices, values, update);
}

/// Calls `visit(element of masked, next element of list)` wherever the mask is true.
Status for_each_masked(const View& masked, const View& mask, const View& list, void (*visit)(Run, Run)) {
  Reader<int64_t> flags(mask, DType::boolean);
  Cursor here(masked);
  Cursor there(list);
  int64_t used = 0;
  for (int64_t left = mask.numel(); left > 0; --left) {
    const Run element = here.take(1);
    if (flags.next() == 0) continue;
    TAPER_EXPECT(used++ < list.numel(), "the mask selects more than the ", list.numel(), " elements given");
    visit(element, there.take(1));
  }
  return {};
}

Status masked_select(const View& self, const View& mask, Output out) {
  TAPER_ASSIGN(const Shape shape, broadcast_shapes(self.shape, mask.shape));
  TAPER_ASSIGN(const View result, out.resize({count_nonzero(*mask.broadcast(shape))}));
  return for_each_masked(*self.broadcast(shape), *mask.broadcast(shape), result, read_element);
}

Status masked_scatter(const View& self, const View& mask, const View& source, Output out) {
  TAPER_ASSIGN(const Shape shape, broadcast_shapes(self.shape, mask.shape));
  TAPER_TRY(out.assign(self.broadcast(shape)));
  return for_each_masked(out.tensor(), *mask.broadcast(shape), source, write_element);
}

Status nonzero(const View& self, Output out) {
  TAPER_ASSIGN(const View result, out.resize({count_nonzero(self), self.rank()}));
  Reader<int64_t> flags(self, DType::boolean);
  Writer<int64_t> writer(result);
  for (int64_t i = 0; i < self.numel(); ++i) {
    if (flags.next() == 0) continue;
    for (int axis = 0; axis < self.rank(); ++axis) writer.put(i / self.strides[axis] % self.shape[axis]);
  }
  return {};
}

Status repeat_interleave(const View& repeats, std::optional<int64_t> output_size, Output out) {
  TAPER_TRY(check_index_dtype(repeats.dtype));
  int64_t total = 0;
  for (int64_t i = 0; i < repeats.numel(); ++i) {
    const auto count = load<int64_t>(repeats, i);
    TAPER_EXPECT(count >= 0 && count <= max_extent - total, "cannot repeat an element ", count, " times");
    total += count;
  }
  TAPER_EXPECT(output_size.value_or(total) == total, "expected ", *output_size, " repeats in all, found ", total);
  TAPER_ASSIGN(const View result, out.resize({total}));
  for (int64_t i = 0, done = 0; i < repeats.numel(); ++i) {
    for (auto left = load<int64_t>(repeats, i); left > 0 && done < total; --left) store(result, done++, i);
  }
  return {};
}

constexpr Kernel table[] = {
    {"aten::embedding.out", run<embedding>},
    {"aten::gather.out", run<gather>},
    {"aten::index.Tensor_out", run<index>},
    {"aten::index_put.out", run<index_put>},
    {"aten::index_put_", run<index_put_in_place>},
    {"aten::index_select.out", run<index_select>},
    {"aten::masked_scatter.out", run<masked_scatter>},
    {"aten::masked_select.out", run<masked_select>},
    {"aten::nonzero.out", run<nonzero>},
    {"aten::repeat_interleave.Tensor_out", run<repeat_interleave>},
    {"aten::scatter.src_out", run<scatter<write_element>>},
    {"aten::scatter.value_out", run<scatter<write_element>>},
    {"aten::scatter_add.out", run<scatter<combine_element<plus, plus>>>},
    {"taper::scatter_max.out", run<scatter<combine_element<maximum, maximum>>>},
    {"taper::scatter_min.out", run<scatter<combine_element<minimum, minimum>>>},
    {"taper::scatter_mul.out", run<scatter<combine_element<multiplied, multiplied>>>},
};

}  // namespace

std::span<const Kernel> index_kernels() { return table; }

}  // namespace taper::kernels
