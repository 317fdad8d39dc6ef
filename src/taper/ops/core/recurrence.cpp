#include "taper/ops/core/recurrence.h"

#include "taper/ops/core/activation.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

int64_t gate_count(const std::string& kind) {
  require(kind == "lstm" || kind == "gru" || kind == "tanh" || kind == "relu", "there is no cell of the kind '{}'",
          kind);
  return kind == "lstm" ? 4 : kind == "gru" ? 3 : 1;
}

Types infer_recurrence(const Recurrence& args) {
  const auto& [kind, gates, weight, bias, hidden, cell, projection, reverse] = args;
  require_rank(gates, 3);
  require_float(gates);
  require(cell.has_value() == (kind == "lstm") && (cell || !projection), "only an LSTM has a cell and a projection");
  const DType dtype = gates.dtype();
  const Dim units = floor_div(gates.dim(2), gate_count(kind));
  const Dim width = projection ? projection->dim(0) : units;
  require_type(weight, {dtype, {units * gate_count(kind), width}}, "the weight");
  require_type(hidden, {dtype, {gates.dim(1), width}}, "the hidden state");
  if (bias) require_type(*bias, {dtype, {gates.dim(2)}}, "the bias");
  if (projection) require_type(*projection, {dtype, {width, units}}, "the projection");
  if (cell) require_type(*cell, {dtype, {gates.dim(1), units}}, "the cell");
  const Type states{dtype, with_size(gates.shape(), 2, width)};
  return {states, cell ? cell->type() : Type{dtype, {0}}};
}

/// One copy of the cell for each step, so the length must be static.
Values unroll(const Recurrence& args) {
  if (!args.gates.dim(0).is_static()) return {};
  const int64_t steps = args.gates.dim(0).value();
  Recurrence step = args;
  Values states(steps);
  for (int64_t done = 0; done < steps; ++done) {
    const int64_t time = args.reverse ? steps - 1 - done : done;
    step.gates = select(args.gates, 0, time);
    const Values next = recurrent_step(step);
    step.hidden = next.front();
    if (step.cell) step.cell = next.back();
    states[time] = unsqueeze(step.hidden, 0);
  }
  return {cat({states, 0}), step.cell.value_or(full({{0}, 0, args.gates.dtype()}))};
}

}  // namespace

constexpr Op<Recurrence, Values> recurrence({
    .name = "aten.recurrence",
    .infer = infer_recurrence,
    .kernel = "taper::recurrence.out",
    .decompose = unroll,
});

Values recurrent_step(const Recurrence& args) {
  const Value fed_back = linear({args.hidden, args.weight, args.bias});
  const Dim units = floor_div(fed_back.dim(-1), gate_count(args.kind));
  const auto gate = [&](Value all, int64_t which) { return narrow(all, -1, units * which, units); };
  if (args.kind == "gru") {
    const Value reset = sigmoid({gate(args.gates, 0) + gate(fed_back, 0)});
    const Value update = sigmoid({gate(args.gates, 1) + gate(fed_back, 1)});
    const Value candidate = tanh({gate(args.gates, 2) + reset * gate(fed_back, 2)});
    return {(args.hidden - candidate) * update + candidate};
  }
  const Value all = args.gates + fed_back;
  if (!args.cell) return {(args.kind == "tanh" ? tanh : relu)({all})};
  const Value cell = sigmoid({gate(all, 1)}) * *args.cell + sigmoid({gate(all, 0)}) * tanh({gate(all, 2)});
  const Value hidden = sigmoid({gate(all, 3)}) * tanh({cell});
  return {args.projection ? linear({hidden, *args.projection, {}}) : hidden, cell};
}

void add_core_recurrence(Library& library) { library.add({&recurrence}); }

}  // namespace taper::ops
