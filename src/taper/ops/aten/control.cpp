#include "taper/ops/core/control.h"

#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

Values assert_true(const Operand& self, const std::string& message) {
  if (self.known().value_or(0) != 0) return {};
  return check_that({self.to(DType::boolean), message});
}

}  // namespace

void add_aten_control(Library& library) {
  // Import turns the 0-d tensor into the number that the archive expects.
  library.define("item|_local_scalar_dense(self)", [](Value self) { return view({self, {}}); });
  library.define("_assert_scalar|_assert_async|_assert_async.msg(self, assert_msg='an assertion failed')", assert_true);

  // These restate what the archive records about a value, which import checks for every value.
  library.define("_assert_tensor_metadata(a, size=None, stride=None, dtype=None)",
                 [](const Argument&, const Argument&, const Argument&, const Argument&) { return Values(); });
  library.define("sym_constrain_range|sym_constrain_range_for_size(size, min=None, max=None)",
                 [](const Argument&, const Argument&, const Argument&) { return Values(); });
}

}  // namespace taper::ops
