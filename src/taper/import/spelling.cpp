#include "taper/import/spelling.h"

#include "taper/ops/custom.h"

namespace taper::import {
namespace {

using ops::Aliasing;

/// "aten.add_" gives "aten.add", and "aten.__iand__" gives "aten.__and__".
std::optional<std::string> functional_name(std::string name) {
  if (const size_t at = name.find(".__i"); at != std::string::npos) return name.erase(at + 3, 1);
  if (!name.ends_with('_') || name.ends_with("__")) return std::nullopt;
  name.pop_back();
  return name;
}

}  // namespace

std::optional<Spelling> find_spelling(const std::string& target, ops::Domain domain) {
  const ops::Library& library = ops::Library::get();
  if (const auto* op = library.find_aten(target, domain)) return Spelling{op, op->aliasing()};
  if (const auto* op = domain == ops::Domain::real ? ops::find_custom(target) : nullptr)
    return Spelling{op, op->aliasing()};

  const size_t dot = std::min(target.rfind('.'), target.size());
  const std::string name = target.substr(0, dot);
  const std::string overload = target.substr(dot);
  if (const std::optional<std::string> functional = functional_name(name)) {
    // The in-place overloads are not always named as the functional ones are.
    for (const std::string& candidate :
         {overload, std::string(".default"), overload + "_Tensor", std::string(".int")}) {
      const auto* op = library.find_aten(*functional + candidate, domain);
      // `squeeze_` and its kind change only the shape, and later nodes use the result's name.
      if (op != nullptr) return Spelling{op, op->aliasing(), op->aliasing() == Aliasing::none ? "self" : ""};
    }
  }
  if (constexpr std::string_view suffix = "_out"; overload == ".out" || overload.ends_with(suffix)) {
    const std::string stem = overload == ".out" ? ".Tensor" : overload.substr(0, overload.size() - suffix.size());
    for (const std::string& candidate : {stem, std::string(".default")}) {
      if (const auto* op = library.find_aten(name + candidate, domain)) return Spelling{op, Aliasing::none, "out"};
    }
  }
  if (constexpr std::string_view suffix = "_copy"; name.ends_with(suffix)) {
    const auto* op = library.find_aten(name.substr(0, name.size() - suffix.size()) + overload, domain);
    if (op != nullptr && op->aliasing() != Aliasing::none) return Spelling{op, Aliasing::none};
  }
  return std::nullopt;
}

}  // namespace taper::import
