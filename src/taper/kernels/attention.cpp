// Scaled dot-product attention, a block of queries at a time.

#include <cmath>

#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/drivers/product.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

struct Head {
  View query, key, value, mask, out;
  bool causal;
  double scale;
};

/// Turns the scores of the queries from `first` on into weights. A row that is masked throughout becomes zeros.
template <class T>
void weigh(T* scores, const Head& head, int64_t first, int64_t rows) {
  const int64_t keys = head.key.shape[0];
  const bool selects = head.mask.dtype == DType::boolean;
  Reader<double> mask(head.mask.narrow(0, first, rows));
  for (int64_t row = first; row < first + rows; ++row, scores += keys) {
    T peak = -infinity;
    for (int64_t i = 0; i < keys; ++i) {
      const double entry = mask.next();
      const bool hidden = (selects && entry == 0) || (head.causal && i > row);
      scores[i] = static_cast<T>(hidden ? -infinity : scores[i] + (selects ? 0 : entry));
      peak = maximum(peak, scores[i]);
    }
    double sum = 0;
    for (int64_t i = 0; i < keys; ++i) sum += scores[i] = peak == -infinity ? 0 : std::exp(scores[i] - peak);
    for (int64_t i = 0; sum != 0 && i < keys; ++i) scores[i] /= static_cast<T>(sum);
  }
}

template <class T>
Status attend(const Head& head, Scratch scratch) {
  const int64_t keys = head.key.shape[0];
  TAPER_ASSIGN(T * scores, scratch.take<T>(tile_size * keys));
  for (int64_t first = 0; first < head.query.shape[0]; first += tile_size) {
    const int64_t rows = least(tile_size, head.query.shape[0] - first);
    const View weights(dtype_of<T>, {rows, keys}, scores);
    TAPER_TRY(multiply({Matrix(head.query.narrow(0, first, rows)), Matrix(head.key.permute({1, 0})), head.key.shape[1],
                        nullptr, head.scale},
                       weights, scratch));
    weigh(scores, head, first, rows);
    TAPER_TRY(multiply({Matrix(weights), Matrix(head.value), keys}, head.out.narrow(0, first, rows), scratch));
  }
  return {};
}

/// The sizes before the last two. A head count that divides the query's stands for grouped heads, and counts as 1.
Shape batch_of(const View& view, const View& query) {
  Shape batch(view.shape.span().first(view.rank() - 2));
  if (batch.rank() == 0 || query.rank() == 2) return batch;
  int64_t& heads = batch[batch.rank() - 1];
  if (&view != &query && heads > 0 && query.shape[query.rank() - 3] % heads == 0) heads = 1;
  return batch;
}

/// The matrix of `view` that goes with entry `index` of `batch`, where each of its sizes divides that of the batch.
View matrix_at(View view, const Shape& batch, int64_t index) {
  for (int axis = batch.rank() - 1; view.rank() > 2; index /= batch[axis--]) {
    const int own = view.rank() - 3;
    view = view.select(own, index % batch[axis] / (batch[axis] / view.shape[own]));
  }
  return view;
}

Status attention(const View& query, const View& key, const View& value, const Tensor* mask, bool causal, double scale,
                 Output out, Scratch scratch) {
  const auto rows = [](const View& view) { return view.shape[view.rank() - 2]; };
  const auto columns = [](const View& view) { return view.shape[view.rank() - 1]; };
  TAPER_EXPECT(query.rank() >= 2 && key.rank() >= 2 && value.rank() >= 2 && columns(query) == columns(key) &&
                   rows(key) == rows(value),
               "a query of shape ", query.shape, " does not go with keys ", key.shape, " and values ", value.shape);
  TAPER_ASSIGN(Shape batch, broadcast_shapes(batch_of(query, query), batch_of(key, query)));
  TAPER_ASSIGN(batch, broadcast_shapes(batch, batch_of(value, query)));
  const auto matrices = [&](int64_t width) {
    return *spliced(batch, batch.rank(), batch.rank(), {rows(query), width});
  };
  TAPER_ASSIGN(const View masks, (mask != nullptr ? View(*mask) : zeros({})).broadcast(matrices(rows(key))));
  TAPER_ASSIGN(const View result, out.resize(matrices(columns(value))));
  for (int64_t i = 0; result.numel() > 0 && i < batch.numel(); ++i) {
    const auto at = [&](const View& view) { return matrix_at(view, batch, i); };
    const Head head{at(query), at(key), at(value), at(masks), at(result), causal, scale};
    TAPER_TRY(result.dtype == DType::f64 ? attend<double>(head, scratch) : attend<float>(head, scratch));
  }
  return {};
}

size_t attention_scratch(EValue::List args) {
  return product_scratch_bytes + tile_size * longest_axis(args, 1) * sizeof(double);
}

}  // namespace

#define TAPER_TABLE(KERNEL) KERNEL(taper, scaled_dot_product_attention, out, run<attention>, attention_scratch)

TAPER_KERNEL_FAMILY(attention_kernels, TAPER_TABLE)

}  // namespace taper::kernels
