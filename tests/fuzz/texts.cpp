#include "fuzz/harness.h"
#include "fuzz/readers.h"
#include "taper/emit/emit.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ir/text/expression.h"
#include "taper/ir/text/parse.h"
#include "taper/ir/text/print.h"
#include "taper/ir/verify.h"
#include "taper/ops/library.h"
#include "taper/options/qnn_config.h"
#include "taper/passes/general.h"
#include "taper/passes/manager.h"

namespace taper::fuzz {

void read_size(const SharedBytes& text) {
  const auto symbol = [](const char* name, ir::Range range, std::optional<int64_t> example) {
    return std::pair(name, ir::Dim(std::make_shared<const ir::Symbol>(ir::Symbol{name, range, example})));
  };
  const std::map<std::string, ir::Dim> symbols = {symbol("s0", {1, 64}, 8), symbol("s1", {0, INT64_MAX}, 0),
                                                  symbol("s2", {}, INT64_MIN), symbol("u0", {-5, 5}, std::nullopt)};
  const ir::NameResolver resolve = [&](const std::string& name) {
    return symbols.contains(name) ? std::optional(symbols.at(name)) : std::nullopt;
  };
  const std::optional<ir::Dim> size = to_size(ir::parse_expression(text.text()), resolve);
  if (!size) return;
  const ir::Range range = size->range();
  const std::optional<int64_t> value = example_value(*size);
  // The ends of int64 stand for no bound.
  if (value && range.min != INT64_MAX && range.max != INT64_MIN && (*value < range.min || *value > range.max) &&
      to_string(*size).find("s2") == std::string::npos)
    throw std::logic_error(fmt::format("{} is {}, which is outside its range", to_string(*size), *value));
}

void read_graph(const SharedBytes& text) {
  const ir::Method method = ir::parse(text.text(), ops::find_core_operator);
  ir::verify(*method.graph);
  ir::print(*method.graph, {.max_constant_elements = 64});
  passes::PassContext context;
  passes::PassManager(passes::general_passes()).run(*method.graph, context);
  MemorySink program;
  emit::emit_program({{{method}}}, {}, program);
  run_program(program.contents());
}

void read_configuration(const SharedBytes& text) {
  attempt([&] { options::parse_qnn_config(text.text(), "input"); });
  options::CommandLine line;
  line.config = options::parse_config(text.text(), "input");
  options::Groups groups;
  for (const options::Option& option : options::table()) groups = groups.with(option.group);
  options::resolve(line, groups, "this");
}

}  // namespace taper::fuzz
