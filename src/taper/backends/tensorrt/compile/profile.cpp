#include "taper/backends/tensorrt/compile/profile.h"

#include <algorithm>
#include <charconv>

#include "taper/ir/sizes/bindings.h"
#include "taper/onnx/format/names.h"
#include "taper/options/settings.h"
#include "taper/support/json_writer.h"
#include "taper/support/text.h"

namespace taper::backends::tensorrt {
namespace {

std::vector<ir::SymbolPtr> symbols_of_inputs(const ir::Graph& graph) {
  std::vector<ir::SymbolPtr> symbols;
  for (const ir::Value input : graph.inputs()) {
    for (const ir::Dim& dim : input.shape()) dim.collect_symbols(symbols);
  }
  return symbols;
}

std::optional<int64_t> chosen_size(const BestSizes& sizes, const ir::Symbol& symbol) {
  const auto found = sizes.contains(symbol.name) ? sizes.find(symbol.name) : sizes.find("");
  return found != sizes.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

BestSizes parse_best_sizes(const std::vector<std::string>& entries) {
  BestSizes sizes;
  for (const std::string& entry : entries) {
    const size_t sign = entry.find('=');
    const bool has_name = sign != std::string::npos;
    int64_t size = 0;
    const char* last = entry.data() + entry.size();
    const auto [end, error] = std::from_chars(entry.data() + (has_name ? sign + 1 : 0), last, size);
    if (error != std::errc() || end != last || size < 1 || sign == 0)
      options::misuse("--optimal-sizes: expected a size, or a name and a size such as s0=8, found '{}'", entry);
    if (!sizes.emplace(has_name ? entry.substr(0, sign) : "", size).second)
      options::misuse("--optimal-sizes: '{}' sets a size that is set already", entry);
  }
  return sizes;
}

void check_best_sizes(const BestSizes& sizes, std::span<const ir::Method> methods) {
  std::vector<std::string> names;
  for (const ir::Method& method : methods) {
    for (const ir::SymbolPtr& symbol : symbols_of_inputs(*method.graph)) {
      names.push_back(symbol->name);
      const std::optional<int64_t> size = chosen_size(sizes, *symbol);
      if (size && (*size < symbol->range.min || *size > symbol->range.max)) {
        options::misuse("--optimal-sizes: {} is outside the range of {}, which is from {} to {}", *size, symbol->name,
                        symbol->range.min, symbol->range.max);
      }
    }
  }
  for (const auto& [name, size] : sizes) {
    if (names.empty()) options::misuse("--optimal-sizes: the model has no dynamic sizes");
    if (!name.empty() && std::ranges::count(names, name) == 0)
      options::misuse("--optimal-sizes: the model has no size '{}' (it has {})", name, join(names));
  }
}

Profile profile_of(const ir::Graph& partition, const BestSizes& sizes) {
  ir::SizeBindings best;
  for (const ir::SymbolPtr& symbol : symbols_of_inputs(partition))
    best.bind(*symbol, chosen_size(sizes, *symbol).value_or(symbol->example.value_or(symbol->range.min)));
  Profile profile;
  for (size_t input = 0; input < partition.inputs().size(); ++input) {
    const ir::Dims& shape = partition.inputs()[input].shape();
    if (is_static(shape)) continue;
    Range& range = profile.emplace_back(Range{.input = input, .best = best.evaluate(shape)});
    for (const ir::Dim& dim : shape) {
      const auto [min, max] = dim.range();
      require(max <= INT32_MAX,
              "TensorRT needs an upper bound for the size {}; export with Dim(max=...), or give --max-dynamic-size",
              dim);
      range.min.push_back(std::max<int64_t>(min, 0));
      range.max.push_back(max);
    }
  }
  return profile;
}

std::string to_json(const Profile& profile) {
  JsonWriter json;
  json.begin_object();
  for (const auto& [input, min, best, max] : profile)
    json.key(onnx::input_name(input))
        .begin_object()
        .key("min")
        .array(min)
        .key("opt")
        .array(best)
        .key("max")
        .array(max)
        .end();
  return json.end().text();
}

}  // namespace taper::backends::tensorrt
