#include "taper/ops/reference.h"

#include <map>
#include <set>

#include "taper/kernels/kernel.h"
#include "taper/ops/library.h"
#include "taper/support/json_writer.h"

namespace taper::ops {
namespace {

constexpr std::string_view introduction = R"(# Operators

`taper operators` writes this page from the definitions. [Adding an operator](adding-an-operator.md) says how to extend them.

An archive may call the ATen operators below, as they are exported by default or after `run_decompositions()`. Each one's
in-place form (`add_`) and each view's copying form (`view_copy`) work too. An option that an operator does not have is
refused when compiling, with the node and its source line.

- The dtypes are float16, bfloat16, float32, float64, the integers and bool. Half precision is computed in float32 and
  rounded after each operator.
- Complex tensors may be weights and intermediate values, but not inputs or outputs.
- Random operators, and operators in training mode, are refused.
- Where PyTorch leaves the order of equal values open, as in `topk`, Taper's order may differ.
- A write in place is followed through views. It is refused through a view whose elements share memory, as after
  `expand`, and where a conjugated view would have to see it or pass it on.
- A Fourier transform takes time in proportion to its length times the sum of that length's prime factors, so a long
  prime length is slow.
- Linear systems, determinants and Cholesky factors take matrices of a fixed size of at most 128 rows.
)";

std::map<std::string_view, const Operator*> sorted_core() {
  return {Library::get().core_operators().begin(), Library::get().core_operators().end()};
}

std::map<std::string_view, std::string_view> sorted_signatures(Domain domain) {
  std::map<std::string_view, std::string_view> signatures;
  for (const auto& [name, op] : Library::get().aten_operators(domain)) signatures[name] = op.signature();
  return signatures;
}

/// A row for each initial, with the overloads of a name as one entry.
std::string name_table(Domain domain) {
  std::map<char, std::set<std::string>> by_initial;
  for (const auto& entry : sorted_signatures(domain)) {
    std::string_view name = entry.first.substr(0, entry.first.rfind('.'));
    if (name.starts_with("aten.")) name.remove_prefix(5);
    by_initial[name.front()].insert(fmt::format("`{}`", name));
  }
  std::string table = "| | Operators |\n|---|---|\n";
  for (const auto& [initial, names] : by_initial) table += fmt::format("| {} | {} |\n", initial, join(names, " "));
  return table;
}

std::string core_table() {
  std::string table = "| Operator | Arguments | Kernel |\n|---|---|---|\n";
  for (const auto& [name, op] : sorted_core()) {
    table += fmt::format("| `{}` | {} | {} |\n", name, join(op->argument_names()),
                         op->kernel().empty() ? "none" : fmt::format("`{}`", op->kernel()));
  }
  return table;
}

}  // namespace

std::string reference_page() {
  return fmt::format(
      "{}\n## ATen operators\n\n{}\n## On complex tensors\n\n{}\n## Core operators\n\n"
      "Import expands every call into these, and reports and profiles use their names. Stock ExecuTorch lacks the\n"
      "kernels named `taper::`, so for its targets such an operator is decomposed, or refused if it cannot be.\n\n{}",
      introduction, name_table(Domain::real), name_table(Domain::complex), core_table());
}

std::string reference_json() {
  JsonWriter json;
  json.begin_object();
  for (const Domain domain : {Domain::real, Domain::complex}) {
    json.key(domain == Domain::real ? "aten" : "complex").begin_object();
    for (const auto& [name, signature] : sorted_signatures(domain)) json.member(name, signature);
    json.end();
  }
  json.key("core").begin_object();
  for (const auto& [name, op] : sorted_core()) json.member(name, op->kernel());
  json.end().key("kernels").begin_array();
  for (const kernels::Kernel& kernel : kernels::all_kernels()) json.value(kernel.name);
  return json.end().end().text();
}

}  // namespace taper::ops
