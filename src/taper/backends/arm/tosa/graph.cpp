#include "taper/backends/arm/tosa/graph.h"

#include <algorithm>

namespace taper::backends::tosa {

bool Graph::has_shape_operators() const {
  return std::ranges::any_of(operators, [](const Operator& each) { return each.op >= Op::dim; });
}

bool Graph::has(Element type) const {
  const auto is_it = [&](Id id) { return tensors[id].type == type; };
  return std::ranges::any_of(inputs, is_it) || std::ranges::any_of(operators, is_it, &Operator::output);
}

std::string Graph::specification() const {
  std::string text = has_shape_operators() ? "TOSA-1.1" : "TOSA-1.0";
  const bool has_floats = has(Element::f32);
  if (has_floats) text += "+FP";
  if (!has_floats || has(Element::i8) || has(Element::i16)) text += "+INT";
  if (has(Element::i16)) text += "+int16";
  return has_shape_operators() ? text + "+shape" : text;
}

std::optional<Element> element_of(DType dtype) {
  for (const Element type : {Element::boolean, Element::i8, Element::i16, Element::i32, Element::f32, Element::f16}) {
    if (dtype_of(type) == dtype) return type;
  }
  return std::nullopt;
}

DType dtype_of(Element type) {
  switch (type) {
    case Element::boolean: return DType::boolean;
    case Element::i8: return DType::i8;
    case Element::i16: return DType::i16;
    case Element::i32: return DType::i32;
    case Element::f32: return DType::f32;
    case Element::f16: return DType::f16;
    default: return DType::i64;
  }
}

}  // namespace taper::backends::tosa
