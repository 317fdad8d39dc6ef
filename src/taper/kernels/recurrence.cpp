// The step-by-step part of LSTM, GRU and plain RNN layers, as `Recurrence` in ops/core/recurrence.h defines it.

#include <cmath>

#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/drivers/product.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

struct Layer {
  std::string_view kind;
  View weight, bias;
  const Tensor* projection;
  int64_t units;
  View cell;
  // These two live in scratch.
  View fed_back;     ///< [B, G * H]: the hidden state after the weight and the bias.
  View unprojected;  ///< [B, H]

  /// The new value of one unit of one sample.
  double unit(const View& gates, const View& hidden, int64_t sample, int64_t index) const {
    const auto of = [&](const View& all, int gate) {
      return load(all, sample * all.strides[0] + gate * units + index);
    };
    const auto both = [&](int gate) { return of(gates, gate) + of(fed_back, gate); };
    if (kind == "tanh") return std::tanh(both(0));
    if (kind == "relu") return maximum(both(0), 0.0);
    if (kind == "gru") {
      const double candidate = std::tanh(of(gates, 2) + sigmoid(both(0)) * of(fed_back, 2));
      return candidate + sigmoid(both(1)) * (of(hidden, 0) - candidate);
    }
    const double memory = sigmoid(both(1)) * of(cell, 0) + sigmoid(both(0)) * std::tanh(both(2));
    store(cell, sample * units + index, memory);
    return sigmoid(both(3)) * std::tanh(memory);
  }

  Status step(const View& gates, const View& hidden, const View& next, Scratch scratch) const {
    const Matrix addend(bias);
    TAPER_TRY(multiply({Matrix(hidden), Matrix(weight.permute({1, 0})), hidden.shape[1], &addend}, fed_back, scratch));
    const View& values = projection != nullptr ? unprojected : next;
    for (int64_t i = 0; i < values.numel(); ++i) store(values, i, unit(gates, hidden, i / units, i % units));
    if (projection == nullptr) return {};
    return multiply({Matrix(values), Matrix(View(*projection).permute({1, 0})), units}, next, scratch);
  }
};

Status run_layer(std::string_view kind, const View& gates, const View& weight, const Tensor* bias, const View& initial,
                 const Tensor* cell, const Tensor* projection, bool reverse, Output out, Output last_cell,
                 Scratch scratch) {
  const int64_t count = kind == "lstm" ? 4 : kind == "gru" ? 3 : kind == "tanh" || kind == "relu" ? 1 : 0;
  TAPER_EXPECT(count > 0 && (cell != nullptr) == (count == 4) && (cell != nullptr || projection == nullptr),
               "the tensors do not make a cell of the kind '", kind, "'");
  TAPER_EXPECT(gates.rank() == 3 && initial.rank() == 2 && initial.shape[0] == gates.shape[1], "gates of shape ",
               gates.shape, " do not go with a state of shape ", initial.shape);
  const int64_t batch = gates.shape[1], units = gates.shape[2] / count, width = initial.shape[1];
  TAPER_EXPECT(weight.shape == Shape({gates.shape[2], width}) &&
                   (cell == nullptr || cell->shape() == Shape({batch, units})) &&
                   (projection == nullptr ? width == units : projection->shape() == Shape({width, units})),
               "the weights or the cell do not go with gates of shape ", gates.shape);
  TAPER_ASSIGN(const View states, out.resize({gates.shape[0], batch, width}));
  TAPER_TRY(last_cell.assign(cell != nullptr ? View(*cell) : zeros({0})));
  if (states.numel() == 0) return {};

  const Shape wide{batch, gates.shape[2]};
  TAPER_ASSIGN(const View biases, (bias != nullptr ? View(*bias) : zeros({})).broadcast(wide));
  TAPER_ASSIGN(double* room, scratch.take<double>(2 * wide.numel()));
  const Layer layer{kind,
                    weight,
                    biases,
                    projection,
                    units,
                    last_cell.tensor(),
                    {gates.dtype, wide, room},
                    {gates.dtype, {batch, units}, room + wide.numel()}};
  View hidden = initial;
  for (int64_t done = 0; done < gates.shape[0]; ++done) {
    const int64_t time = reverse ? gates.shape[0] - 1 - done : done;
    TAPER_TRY(layer.step(gates.select(0, time), hidden, states.select(0, time), scratch));
    hidden = states.select(0, time);
  }
  return {};
}

size_t layer_scratch(EValue::List args) {
  const bool fits = longest_axis(args, 1) > 0 && args[1]->tensor().rank() == 3;
  const int64_t step = fits ? least(args[1]->tensor().shape().product(1, 3), max_extent) : 0;
  return product_scratch_bytes + 2 * step * sizeof(double);
}

}  // namespace

#define TAPER_TABLE(KERNEL) KERNEL(taper, recurrence, out, run<run_layer>, layer_scratch)

TAPER_KERNEL_FAMILY(recurrence_kernels, TAPER_TABLE)

}  // namespace taper::kernels
