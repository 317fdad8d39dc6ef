#include "taper/options/options.h"

#include "taper/support/cores.h"

namespace taper {

int thread_count(const Options& options) {
  return options.threads > 0 ? static_cast<int>(options.threads) : usable_cores();
}

}  // namespace taper
