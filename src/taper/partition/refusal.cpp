#include "taper/partition/refusal.h"

#include "taper/support/error.h"

namespace taper::partition {

Refusal try_lowering(const Backend& backend, const ir::Node& node) {
  try {
    backend.start()->add(node);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace taper::partition
