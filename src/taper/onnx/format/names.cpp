#include "taper/onnx/format/names.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace taper::onnx {

std::string input_name(size_t index) { return "input_" + std::to_string(index); }
std::string output_name(size_t index) { return "output_" + std::to_string(index); }

std::string node_name(uint32_t node_id, size_t part, std::string_view source) {
  std::string name = 'n' + std::to_string(node_id) + '_' + std::to_string(part) + '_' + std::string(source);
  // Vendors put names in CSV files and in lists of options.
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

std::optional<uint32_t> node_id_in(std::string_view name) {
  if (!name.starts_with('n')) return std::nullopt;
  uint32_t id = 0;
  const char* last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + 1, last, id);
  return error == std::errc() && end != last && *end == '_' ? std::optional(id) : std::nullopt;
}

}  // namespace taper::onnx
