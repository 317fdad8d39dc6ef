#pragma once

// Operators that a library's user defines, such as those of `torch.library`.

#include <functional>

#include "taper/ops/library.h"

namespace taper::ops {

/// For `define_custom`. `make` is given the schema's `count` parameters, whose text lives as long as the process.
void add_custom(std::string_view schema, size_t count, const std::function<AtenOperator(std::string_view)>& make);

/// Lets every later compile in this process import an operator that neither changes its arguments nor returns a view.
///
/// `schema` is like "mylib::swiglu(gate, up, beta=1.0)": PyTorch's name, with its overload unless that is `default`,
/// then its parameters' names and defaults. `expansion` is a function or a plain lambda with one parameter for each. It
/// returns a Value or Values, which it builds from core operators or from an `Op` with a kernel of its own.
/// Throws Error if the schema is malformed or the name is taken.
template <class Expansion>
void define_custom(std::string_view schema, Expansion expansion) {
  const size_t count = []<class Result, class... Parameters>(Result (*)(Parameters...)) {
    return sizeof...(Parameters);
  }(+expansion);
  add_custom(schema, count, [&](std::string_view names) { return AtenOperator(names, Aliasing::none, +expansion); });
}

/// `name` is like "mylib.swiglu.default". Null if it is not defined.
const AtenOperator* find_custom(const std::string& name);

}  // namespace taper::ops
