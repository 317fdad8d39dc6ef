#include "taper/ops/core/control.h"

#include "taper/ir/graph.h"
#include "taper/ops/library.h"

namespace taper::ops {
namespace {

void require_one_bool(const Types& types) {
  require(types.size() == 1 && types[0].dtype == DType::boolean && product(types[0].shape) == 1,
          "expected one bool as the condition, got {}", join(types));
}

void require_types(const Types& found, const Types& expected, std::string_view what) {
  const bool same = std::equal(found.begin(), found.end(), expected.begin(), expected.end(),
                               [](const Type& a, const Type& b) { return may_be_equal(a, b); });
  if (!same) refuse("expected {} to be ({}), got ({})", what, join(expected), join(found));
}

Types results_of(const Graph& graph, const Values& arguments) {
  require_types(types_of(arguments), types_of(graph.inputs()), "a subgraph's inputs");
  return types_of(graph.outputs());
}

Types infer_cond(const Cond& args) {
  require_one_bool({args.predicate.type()});
  Types results = results_of(*args.if_true, args.operands);
  const Types others = results_of(*args.if_false, args.operands);
  if (results != others)
    refuse("the branches must give the same types, but give ({}) and ({})", join(results), join(others));
  return results;
}

Types infer_while_loop(const WhileLoop& args) {
  Values arguments = args.carried;
  arguments.insert(arguments.end(), args.extra.begin(), args.extra.end());
  require_one_bool(results_of(*args.condition, arguments));
  require_types(results_of(*args.body, arguments), types_of(args.carried), "the loop's results");
  return types_of(args.carried);
}

Type infer_read_size(const ReadSize& args) {
  require_type(args.input, {DType::i64, {}}, "a size");
  require(args.size.as_symbol(), "expected a new symbol, got {}", args.size);
  return args.input.type();
}

Types infer_check(const Check& args) {
  require_one_bool({args.holds.type()});
  return {};
}

}  // namespace

constexpr Op<Cond, Values> cond({"higher_order.cond", infer_cond});
constexpr Op<WhileLoop, Values> while_loop({"higher_order.while_loop", infer_while_loop});
constexpr Op<CallPartition, Values> call_partition({"taper.call_partition", [](const CallPartition& args) {
                                                      return results_of(*args.body, args.inputs);
                                                    }});
constexpr Op<ReadSize> read_size({.name = "taper.read_size",
                                  .infer = infer_read_size,
                                  .traits = {.defines_size = true}});
constexpr Op<Check, Values> check_that({.name = "taper.check", .infer = infer_check, .traits = {.has_effect = true}});

void add_core_control(Library& library) { library.add({&cond, &while_loop, &call_partition, &read_size, &check_that}); }

}  // namespace taper::ops
