#include "taper/ir/text/print.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <unordered_set>

#include "taper/support/host_tensor.h"
#include "taper/support/text.h"

namespace taper::ir {
namespace {

/// Always has a point or an exponent, so that it does not read back as an integer.
template <class Real>
std::string real_text(Real value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string element_text(const HostTensor& tensor, int64_t index) {
  if (!is_float(tensor.dtype())) return std::to_string(tensor.at<int64_t>(index));
  return tensor.dtype() == DType::f64 ? real_text(tensor.at<double>(index)) : real_text(tensor.at<float>(index));
}

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text)
    result += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return result + '"';
}

std::string declaration(const Symbol& symbol) {
  const auto bound = [](int64_t value) {
    return value == INT64_MIN ? "-inf" : value == INT64_MAX ? "inf" : std::to_string(value);
  };
  const std::string example = symbol.example ? fmt::format(" = {}", *symbol.example) : "";
  return fmt::format("size {} in [{}, {}]{}\n", symbol.name, bound(symbol.range.min), bound(symbol.range.max), example);
}

class Printer {
 public:
  explicit Printer(const PrintOptions& options) : options_(options) {}

  std::string print_all(const Graph& graph) {
    const std::string body = graph_text(graph, "");
    std::string text;
    for (const SymbolPtr& symbol : symbols_) text += declaration(*symbol);
    return text + body + "\n";
  }

 private:
  std::string graph_text(const Graph& graph, const std::string& indent) {
    std::string text = "graph(" + definitions(graph.inputs()) + ") {\n";
    const std::string inner = indent + "  ";
    for (const Node& node : graph) {
      text += new_constants(node, inner);
      text += node_line(node, inner);
    }
    text += new_constants(graph.exit(), inner);
    return text + inner + "return " + values_text(graph.outputs()) + "\n" + indent + "}";
  }

  std::string node_line(const Node& node, const std::string& indent) {
    const std::vector<std::string_view> names = node.op().argument_names();
    std::vector<std::string> arguments;
    for (size_t i = 0; i < names.size(); ++i) {
      const Argument& argument = node.arguments()[i];
      const std::string label = argument.values().empty() ? std::string(names[i]) + "=" : "";
      arguments.push_back(label + argument_text(argument, indent));
    }
    const std::string results = node.results().empty() ? "" : definitions(node.results()) + " = ";
    std::string line = fmt::format("{}{}{}({})", indent, results, node.op().name(), join(arguments));
    if (options_.provenance && !node.covers().empty()) {
      line += "  #";
      for (const SourceNode* source : node.covers()) line += " " + source->name;
      if (const std::string location = location_of(*node.covers().front()); !location.empty()) line += ", " + location;
    }
    return line + "\n";
  }

  std::string new_constants(const Node& user, const std::string& indent) {
    std::string text;
    for (const Value input : user.inputs()) {
      const HostTensor* tensor = input.constant();
      if (tensor == nullptr || names_.contains(input)) continue;
      std::vector<std::string> elements;
      if (tensor->numel() > options_.max_constant_elements) {
        elements.emplace_back("...");
      } else {
        for (int64_t i = 0; i < tensor->numel(); ++i) elements.push_back(element_text(*tensor, i));
      }
      text += fmt::format("{}{} = constant [{}]\n", indent, definitions({input}), join(elements));
    }
    return text;
  }

  std::string argument_text(const Argument& argument, const std::string& indent) {
    for (const Dim& dim : argument.dims()) dim.collect_symbols(symbols_);
    if (const auto* flag = argument.get<bool>()) return *flag ? "true" : "false";
    if (const auto* dim = argument.get<Dim>()) return to_string(*dim);
    if (const auto* real = argument.get<double>()) return real_text(*real);
    if (const auto* text = argument.get<std::string>()) return quoted(*text);
    if (const auto* dtype = argument.get<DType>()) return to_string(*dtype);
    if (const auto* dims = argument.get<Dims>()) return to_string(*dims);
    if (const auto* graph = argument.get<Subgraph>()) return graph_text(**graph, indent);
    if (const auto* values = argument.get<Values>()) return "[" + values_text(*values) + "]";
    if (const auto* reals = argument.get<Reals>()) {
      std::vector<std::string> items;
      for (const double real : *reals) items.push_back(real_text(real));
      return "[" + join(items) + "]";
    }
    return argument.is_none() ? "none" : values_text(argument.values());
  }

  std::string values_text(std::span<const Value> values) const {
    std::vector<std::string> items;
    for (const Value value : values) items.push_back(value ? names_.at(value) : "none");
    return join(items);
  }

  std::string definitions(const Values& values) {
    std::vector<std::string> items;
    for (const Value value : values) {
      for (const Dim& dim : value.shape()) dim.collect_symbols(symbols_);
      items.push_back(fmt::format("{}: {}", names_[value] = "%" + new_name(value), value.type()));
    }
    return join(items);
  }

  std::string new_name(Value value) {
    std::string name = value.name();
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '_');
    const bool usable = !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0;
    return usable && taken_.insert(name).second ? name : std::to_string(next_number_++);
  }

  const PrintOptions& options_;
  std::unordered_map<Value, std::string> names_;
  std::unordered_set<std::string> taken_;
  std::vector<SymbolPtr> symbols_;
  int next_number_ = 0;
};

}  // namespace

std::string print(const Graph& graph, const PrintOptions& options) { return Printer(options).print_all(graph); }

}  // namespace taper::ir
