#include "taper/codegen/c_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <functional>

namespace taper::codegen {
namespace {

bool is_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }
bool is_letter_or_digit(char byte) { return is_letter(byte) || (byte >= '0' && byte <= '9'); }

}  // namespace

std::string with_underscores(std::string_view text) {
  std::string name(text);
  std::ranges::replace_if(name, std::not_fn(is_letter_or_digit), '_');
  return name;
}

std::string prefix_for(const std::string& path) {
  constexpr size_t longest = 64;
  const std::string name = with_underscores(std::filesystem::path(path).stem().string().substr(0, longest));
  // The runtime's own names start with "taper".
  return !name.empty() && is_letter(name[0]) && !name.starts_with("taper") ? name : "model_" + name;
}

std::string commented(std::string_view text) {
  constexpr std::string_view harmless = " _.,:+-=()[]";
  std::string safe;
  for (const char byte : text) {
    const bool stays = is_letter_or_digit(byte) || harmless.find(byte) != std::string_view::npos;
    safe += stays ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return safe;
}

}  // namespace taper::codegen
