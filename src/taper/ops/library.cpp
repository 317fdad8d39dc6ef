#include "taper/ops/library.h"

#include "taper/ir/text/expression.h"
#include "taper/ops/complex.h"
#include "taper/ops/spellings.h"

namespace taper::ops {

#define TAPER_FAMILY(name) void add_##name(Library& library);
#include "taper/ops/families.inc"
#undef TAPER_FAMILY

namespace {

Argument parse_default(Scanner& scanner) {
  if (scanner.take("None")) return {};
  if (scanner.take("True")) return true;
  if (scanner.take("False")) return false;
  if (scanner.peek() == '\'') return scanner.quoted();
  if (dtype_named(scanner.peek_name())) return dtype_named(scanner.name());
  if (scanner.take("[")) {
    Ints items;
    for (; !scanner.take("]"); scanner.take(",")) items.push_back(parse_expression(scanner).integer);
    return items;
  }
  const Expression number = parse_expression(scanner);
  return number.kind == Expression::Kind::real ? Argument(number.real) : Argument(number.integer);
}

/// Of a list like "add.Tensor|add.Scalar".
std::vector<std::string> full_names(std::string_view names) {
  std::vector<std::string> all;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find('|'));
    all.push_back(full_name(name));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
  }
  return all;
}

}  // namespace

std::vector<AtenOperator::Parameter> AtenOperator::parameters() const {
  std::vector<Parameter> parameters;
  for (Scanner scanner(parameters_); !scanner.at_end(); scanner.take(",")) {
    parameters.push_back({scanner.name()});
    if (scanner.take("=")) parameters.back().default_value = parse_default(scanner);
  }
  return parameters;
}

Values AtenOperator::expand(const Arguments& arguments) const {
  if (!by_parts_) return invoke_(expansion_, arguments);
  const auto of = [&](Value (*part)(Value)) {
    Arguments parts = arguments;
    for (Value& value : parts.front().values()) value = part(Argument(value).as<Value>());
    return invoke_(expansion_, parts);
  };
  Values results = of(real_part);
  const Values imaginary = of(imaginary_part);
  for (size_t i = 0; i < results.size(); ++i) results[i] = make_complex(results[i], imaginary[i]);
  return results;
}

AtenOperator AtenOperator::by_parts() const {
  AtenOperator op = *this;
  op.by_parts_ = true;
  return op;
}

Library::Library() {
#define TAPER_FAMILY(name) add_##name(*this);
#include "taper/ops/families.inc"  // NOLINT(readability-duplicate-include)
#undef TAPER_FAMILY
}

const Library& Library::get() {
  static const Library library;
  return library;
}

const Operator* Library::find_core(std::string_view name) const {
  const auto found = core_.find(name);
  return found != core_.end() ? found->second : nullptr;
}

const AtenOperator* Library::find_aten(const std::string& name, Domain domain) const {
  const auto found = aten_operators(domain).find(name);
  return found != aten_operators(domain).end() ? &found->second : nullptr;
}

void Library::add(std::initializer_list<const Operator*> operators) {
  for (const Operator* op : operators) require(core_.emplace(op->name(), op).second, "{} is defined twice", op->name());
}

void Library::add(std::string_view names, const AtenOperator& op, Domain domain) {
  for (const std::string& name : full_names(names)) {
    require(aten_[static_cast<size_t>(domain)].emplace(name, op).second, "{} is defined twice", name);
  }
}

void Library::define_by_parts(std::string_view names) {
  for (const std::string& name : full_names(names)) {
    require(find_aten(name), "{} is not defined", name);
    aten_[static_cast<size_t>(Domain::complex)].emplace(name, find_aten(name)->by_parts());
  }
}

std::string_view Library::names_in(std::string_view schema) { return schema.substr(0, schema.find('(')); }

std::string_view Library::parameters_in(std::string_view schema) {
  schema.remove_suffix(1);
  return schema.substr(schema.find('(') + 1);
}

const Operator* find_core_operator(std::string_view name) { return Library::get().find_core(name); }

}  // namespace taper::ops
