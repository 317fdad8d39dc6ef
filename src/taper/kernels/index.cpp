// Operators that read or write whole slices at indices held in tensors.

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/indices.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

using Indices = ListOf<const Tensor*>;

bool is_mask(DType dtype) { return dtype == DType::boolean || dtype == DType::u8; }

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

}  // namespace

#define TAPER_TABLE(KERNEL)                           \
  KERNEL(aten, embedding, out, run<embedding>)        \
  KERNEL(aten, index, Tensor_out, run<index>)         \
  KERNEL(aten, index_put, out, run<index_put>)        \
  KERNEL(aten, index_put_, , run<index_put_in_place>) \
  KERNEL(aten, index_select, out, run<index_select>)

TAPER_KERNEL_FAMILY(index_kernels, TAPER_TABLE)

}  // namespace taper::kernels
