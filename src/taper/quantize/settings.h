#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "taper/options/options.h"
#include "taper/quantize/constraints.h"

namespace taper::quantize {

enum class RangeMethod : uint8_t { mse, min_max, percentile };

/// The user's options and the target's constraints, checked against each other.
struct Settings {
  Options options;
  Constraints constraints;
  Scheme scheme = Scheme::int8;
  RangeMethod ranges = RangeMethod::mse;

  /// Activations have fixed parameters, which come from samples.
  bool is_static() const { return scheme == Scheme::int8 || scheme == Scheme::int16x8; }
  Integers activations() const;
};

/// Nothing if the options ask for no quantization. A UsageError for an unknown name, an option that the scheme has no
/// use for, or a scheme that the target cannot run.
std::optional<Settings> read_settings(const Options& options, const Constraints& constraints);

}  // namespace taper::quantize
