#include "taper/ops/custom.h"

#include <deque>
#include <map>
#include <mutex>

#include "taper/ops/spellings.h"
#include "taper/support/error_context.h"

namespace taper::ops {
namespace {

/// Entries are never moved or removed.
struct Definitions {
  std::mutex mutex;
  std::deque<std::string> parameters;
  std::map<std::string, AtenOperator> operators;
};

Definitions& definitions() {
  static Definitions instance;
  return instance;
}

}  // namespace

void add_custom(std::string_view schema, size_t count, const std::function<AtenOperator(std::string_view)>& make) {
  const size_t open = schema.find('(');
  require(open != std::string_view::npos && schema.find("::") < open && schema.ends_with(')'),
          "expected a schema like 'mylib::swiglu(gate, up)', found '{}'", schema);
  const std::string name = full_name(schema.substr(0, open));
  Definitions& known = definitions();
  const std::lock_guard lock(known.mutex);
  require(Library::get().find_aten(name) == nullptr && !known.operators.contains(name), "{} is already defined", name);
  const AtenOperator op = make(known.parameters.emplace_back(schema.substr(open + 1, schema.size() - open - 2)));
  const size_t listed = within(fmt::format("the parameters of {}", name), [&] { return op.parameters().size(); });
  require(listed == count, "the schema of {} has {}, and its function takes {}; give names and defaults, but no types",
          name, counted(listed, "parameter"), count);
  known.operators.emplace(name, op);
}

const AtenOperator* find_custom(const std::string& name) {
  Definitions& known = definitions();
  const std::lock_guard lock(known.mutex);
  const auto found = known.operators.find(name);
  return found != known.operators.end() ? &found->second : nullptr;
}

}  // namespace taper::ops
