// LSTM, GRU and plain RNN layers and cells.

#include "taper/ops/aten/common.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/recurrence.h"

namespace taper::ops {
namespace {

struct Stack {
  std::string kind;
  bool has_biases;
  int64_t layers;
  double dropout;
  bool train, bidirectional, batch_first;
};

/// `state` is the hidden state, and for an LSTM also the cell. The results are the output, then the last state.
Values run_layers(Value input, const Values& state, const Values& parameters, const Stack& how) {
  require(!how.train || how.dropout == 0 || how.layers == 1,
          "dropout is random while training; call model.eval() before exporting");
  const int64_t directions = how.bidirectional ? 2 : 1;
  const bool has_cell = how.kind == "lstm";
  require(state.size() == (has_cell ? 2 : 1), "the state has {} tensors", state.size());
  const bool projects = state.front().dim(2) != state.back().dim(2);
  const int64_t each = 2 + (how.has_biases ? 2 : 0) + (projects ? 1 : 0);
  require(how.layers > 0 && Dim(how.layers) * directions * each == parameters.size(),
          "{} parameters do not make {} layers", parameters.size(), how.layers);

  Value x = how.batch_first ? transpose(input, 0, 1) : input;
  Values hiddens, cells;
  for (int64_t layer = 0; layer < how.layers; ++layer) {
    Values outputs;
    for (int64_t index = layer * directions; index < (layer + 1) * directions; ++index) {
      const auto parameter = [&](bool present, int64_t which) {
        return present ? parameters[index * each + which] : MaybeValue();
      };
      const bool reverse = index % directions == 1;
      const Values results = recurrence(
          {how.kind, linear({x, *parameter(true, 0), parameter(how.has_biases, 2)}), *parameter(true, 1),
           parameter(how.has_biases, 3), select(state.front(), 0, index),
           has_cell ? select(state.back(), 0, index) : MaybeValue(), parameter(projects, each - 1), reverse});
      outputs.push_back(results.front());
      hiddens.push_back(select(results.front(), 0, reverse ? 0 : -1));
      cells.push_back(results.back());
    }
    x = directions == 1 ? outputs.front() : cat({outputs, 2});
  }
  Values results{how.batch_first ? transpose(x, 0, 1) : x, stack(hiddens, 0)};
  if (has_cell) results.push_back(stack(cells, 0));
  return results;
}

/// One tensor, or a list of them.
Values state_of(const Argument& hx) { return hx.get<Value>() != nullptr ? Values{hx.as<Value>()} : hx.as<Values>(); }

template <const char* kind>
Values layers(Value input, const Argument& hx, const Values& parameters, bool has_biases, int64_t count, double dropout,
              bool train, bool bidirectional, bool batch_first) {
  return run_layers(input, state_of(hx), parameters,
                    {kind, has_biases, count, dropout, train, bidirectional, batch_first});
}

template <const char* kind>
Values cell(Value input, const Argument& hx, Value input_weight, Value hidden_weight, MaybeValue input_bias,
            MaybeValue hidden_bias) {
  const Values state = state_of(hx);
  require(!state.empty(), "expected a state");
  return recurrent_step({kind,
                         linear({input, input_weight, input_bias}),
                         hidden_weight,
                         hidden_bias,
                         state.front(),
                         state.size() > 1 ? state.back() : MaybeValue(),
                         {},
                         false});
}

constexpr char lstm[] = "lstm", gru[] = "gru", with_tanh[] = "tanh", with_relu[] = "relu";

#define TAPER_LAYER_PARAMETERS "(input, hx, params, has_biases, num_layers, dropout, train, bidirectional, batch_first)"
#define TAPER_CELL_PARAMETERS "(input, hx, w_ih, w_hh, b_ih=None, b_hh=None)"

}  // namespace

void add_aten_recurrent(Library& library) {
  library.define("lstm.input" TAPER_LAYER_PARAMETERS, layers<lstm>);
  library.define("gru.input" TAPER_LAYER_PARAMETERS, layers<gru>);
  library.define("rnn_tanh.input" TAPER_LAYER_PARAMETERS, layers<with_tanh>);
  library.define("rnn_relu.input" TAPER_LAYER_PARAMETERS, layers<with_relu>);
  library.define("lstm_cell" TAPER_CELL_PARAMETERS, cell<lstm>);
  library.define("gru_cell" TAPER_CELL_PARAMETERS, cell<gru>);
  library.define("rnn_tanh_cell" TAPER_CELL_PARAMETERS, cell<with_tanh>);
  library.define("rnn_relu_cell" TAPER_CELL_PARAMETERS, cell<with_relu>);
}

}  // namespace taper::ops
