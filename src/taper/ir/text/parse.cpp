#include "taper/ir/text/parse.h"

#include <map>

#include "taper/base/limits.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ir/text/expression.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::ir {
namespace {

struct Definition {
  std::string name;
  std::optional<Type> type;
};

using Scope = std::map<std::string, Value, std::less<>>;

class Parser {
 public:
  Parser(std::string_view text, OperatorLookup find_operator) : scanner_(text), find_operator_(find_operator) {}

  Method parse_all() {
    while (scanner_.take("size")) parse_symbol();
    scanner_.expect("graph");
    parse_graph(*method_.graph);
    if (!scanner_.at_end()) scanner_.fail("the end of the text");
    return method_;
  }

 private:
  /// Calls `item` for each of the comma-separated items before `close`.
  template <class Item>
  void parse_list(std::string_view close, Item item) {
    if (scanner_.take(close)) return;
    do {
      item();
    } while (scanner_.take(","));
    scanner_.expect(close);
  }

  void parse_symbol() {
    Symbol symbol{std::string(scanner_.name())};
    scanner_.expect("in");
    scanner_.expect("[");
    if (!scanner_.take("-inf")) symbol.range.min = parse_dim().value();
    scanner_.expect(",");
    if (!scanner_.take("inf")) symbol.range.max = parse_dim().value();
    scanner_.expect("]");
    if (scanner_.take("=")) symbol.example = parse_dim().value();
    require(!symbols_.contains(symbol.name), "the size {} is declared twice", symbol.name);
    symbols_[symbol.name] = Dim(std::make_shared<const Symbol>(symbol));
  }

  Argument parse_number() {
    const Expression expression = parse_expression(scanner_);
    if (expression.kind == Expression::Kind::real) return expression.real;
    const std::optional<Dim> size = to_size(expression, [&](const std::string& name) {
      require(symbols_.contains(name), "the size {} is not declared", name);
      return symbols_.at(name);
    });
    if (!size) scanner_.fail("a size before the text");
    return *size;
  }

  Dim parse_dim() { return parse_number().as<Dim>(); }

  Definition parse_definition() {
    scanner_.expect("%");
    Definition definition{std::string(scanner_.name())};
    if (!scanner_.take(":")) return definition;
    const std::optional<DType> dtype = dtype_named(scanner_.peek_name());
    if (!dtype) scanner_.fail("a dtype");
    scanner_.name();
    definition.type = Type{*dtype};
    scanner_.expect("[");
    parse_list("]", [&] { definition.type->shape.push_back(parse_dim()); });
    return definition;
  }

  static void define(Scope& scope, const Definition& definition, Value value) {
    require(scope.emplace(definition.name, value).second, "%{} is defined twice", definition.name);
    if (definition.type) {
      require(may_be_equal(*definition.type, value.type()), "%{} is declared as {}, but it is {}", definition.name,
              *definition.type, value.type());
    }
  }

  Value parse_value(const Scope& scope) {
    scanner_.expect("%");
    const std::string_view name = scanner_.name();
    const auto found = scope.find(name);
    require(found != scope.end(), "%{} is not defined", name);
    return found->second;
  }

  void parse_graph(Graph& graph) {
    Scope scope;
    scanner_.expect("(");
    parse_list(")", [&] {
      const Definition input = parse_definition();
      require(input.type, "the input %{} needs a type", input.name);
      define(scope, input, graph.add_input(*input.type, input.name));
    });
    scanner_.expect("{");
    while (!scanner_.take("return")) parse_statement(graph, scope);
    Values outputs;
    parse_list("}", [&] { outputs.push_back(parse_value(scope)); });
    graph.set_outputs(outputs);
  }

  void parse_statement(Graph& graph, Scope& scope) {
    std::vector<Definition> results;
    if (scanner_.peek() == '%') parse_list("=", [&] { results.push_back(parse_definition()); });
    if (results.size() == 1 && scanner_.take("constant")) {
      define(scope, results.front(), graph.add_constant(parse_constant(results.front()), results.front().name));
      return;
    }
    const Operator* op = find_operator_(scanner_.peek_name());
    if (op == nullptr) scanner_.fail("an operator");
    scanner_.name();
    Arguments arguments = parse_arguments(*op, scope);
    Types types = op->infer(arguments);
    require(types.size() == results.size(), "{} has {} results, not {}", op->name(), types.size(), results.size());
    const Node& node = graph.draft(*op, std::move(arguments), std::move(types));
    graph.insert(node, graph.exit());

    method_.sources->push_back({static_cast<uint32_t>(method_.sources->size()),
                                results.empty() ? "" : results.front().name, std::string(op->name())});
    const SourceNode* source = &method_.sources->back();
    graph.add_covers(node, {&source, 1});
    for (uint32_t i = 0; i < results.size(); ++i) {
      const Origin origin{source, i};
      graph.add_origins(node.results()[i], {&origin, 1});
      define(scope, results[i], node.results()[i]);
    }
  }

  HostTensor parse_constant(const Definition& definition) {
    require(definition.type, "the constant %{} needs a type", definition.name);
    Arguments elements;
    scanner_.expect("[");
    require(!scanner_.take("..."), "the elements of %{} were left out of this text", definition.name);
    parse_list("]", [&] { elements.push_back(parse_number()); });
    const auto& [dtype, shape] = *definition.type;
    require(elements.size() != 1 || static_shape(shape).checked_bytes(size_of(dtype)) <= limits::repeated_bytes,
            "%{} repeats one element to fill more than {}", definition.name, byte_count(limits::repeated_bytes));
    HostTensor tensor = HostTensor::allocate(dtype, static_shape(shape));
    require(elements.size() == 1 || std::ssize(elements) == tensor.numel(), "%{} needs {} elements, got {}",
            definition.name, tensor.numel(), elements.size());
    for (int64_t i = 0; i < tensor.numel(); ++i) {
      const Argument& element = elements[i % elements.size()];
      if (is_float(tensor.dtype())) {
        store_element(tensor.mutable_data(), tensor.dtype(), i, element.as<double>());
      } else {
        store_element(tensor.mutable_data(), tensor.dtype(), i, element.as<int64_t>());
      }
    }
    return tensor;
  }

  Arguments parse_arguments(const Operator& op, const Scope& scope) {
    const std::vector<std::string_view> names = op.argument_names();
    Arguments arguments;
    scanner_.expect("(");
    parse_list(")", [&] {
      if (arguments.size() == names.size()) scanner_.fail("no more arguments");
      if (Scanner ahead = scanner_; ahead.take(names[arguments.size()]) && ahead.take("=")) scanner_ = ahead;
      arguments.push_back(parse_argument(scope));
    });
    return arguments;
  }

  Argument parse_argument(const Scope& scope) {
    if (scanner_.peek() == '%') return parse_value(scope);
    if (scanner_.peek() == '"') return scanner_.quoted();
    if (scanner_.take("[")) return parse_list_argument(scope);
    if (scanner_.take("none")) return {};
    if (scanner_.take("true")) return true;
    if (scanner_.take("false")) return false;
    if (dtype_named(scanner_.peek_name())) return dtype_named(scanner_.name());
    if (!scanner_.take("graph")) return parse_number();
    const Subgraph body = method_.graph->make_subgraph();
    require(++depth_ <= limits::subgraph_depth, "subgraphs nest deeper than {} levels", limits::subgraph_depth);
    parse_graph(*body);
    --depth_;
    return body;
  }

  Argument parse_list_argument(const Scope& scope) {
    if (scanner_.peek() == '%' || scanner_.peek_name() == "none") {
      Values values;
      parse_list("]", [&] { values.push_back(scanner_.take("none") ? Value() : parse_value(scope)); });
      return values;
    }
    Dims dims;
    Reals reals;
    parse_list("]", [&] {
      const Argument item = parse_number();
      if (item.get<double>() != nullptr) {
        reals.push_back(item.as<double>());
      } else {
        dims.push_back(item.as<Dim>());
      }
    });
    require(dims.empty() || reals.empty(), "a list mixes integers and floats");
    return reals.empty() ? Argument(dims) : Argument(reals);
  }

  Scanner scanner_;
  OperatorLookup find_operator_;
  Method method_;
  std::map<std::string, Dim> symbols_;
  int depth_ = 0;
};

}  // namespace

Method parse(std::string_view text, OperatorLookup find_operator) { return Parser(text, find_operator).parse_all(); }

}  // namespace taper::ir
