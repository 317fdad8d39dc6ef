#include "taper/quantize/settings.h"

#include "taper/options/settings.h"
#include "taper/support/text.h"

namespace taper::quantize {
namespace {

using Names = std::vector<std::string>;
using options::misuse;

// Each is in the order of its enum.
Names scheme_names() { return {"int8", "int16x8", "dynamic-int8", "int4"}; }
Names range_names() { return {"mse", "min-max", "percentile"}; }

template <class Enum>
Enum named(std::string_view flag, const std::string& name, const Names& names) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end())
    misuse("{}: expected one of {}, found '{}'{}", flag, join(names), name, did_you_mean(name, names));
  return static_cast<Enum>(found - names.begin());
}

/// Refuses any of these options that is not at its default, unless it `applies`.
void require_use(const Options& given, std::initializer_list<std::string_view> names, bool applies,
                 std::string_view needs) {
  for (const std::string_view name : names) {
    const options::Option& option = *options::find_option(name);
    if (!applies && option.value_in(given) != option.value_in({})) misuse("{} needs {}", option.flag(), needs);
  }
}

void require_supported(const Settings& settings) {
  const std::vector<Scheme>& schemes = settings.constraints.schemes;
  if (std::find(schemes.begin(), schemes.end(), settings.scheme) != schemes.end()) return;
  Names names;
  for (const Scheme scheme : schemes) names.push_back(scheme_names()[static_cast<size_t>(scheme)]);
  misuse("--target {} cannot run --quantize {}; it takes {}", settings.options.target, settings.options.quantize,
         names.empty() ? "only float" : join(names));
}

}  // namespace

Integers Settings::activations() const {
  if (scheme == Scheme::int16x8 && constraints.unsigned_int16) return {DType::u16, 0, UINT16_MAX, false};
  if (scheme == Scheme::int16x8) return {DType::i16, INT16_MIN, INT16_MAX, true};
  return {DType::i8, INT8_MIN, INT8_MAX, constraints.symmetric_activations};
}

std::optional<Settings> read_settings(const Options& options, const Constraints& constraints) {
  std::optional<Settings> settings;
  if (!options.quantize.empty()) {
    settings = {options, constraints, named<Scheme>("--quantize", options.quantize, scheme_names()),
                named<RangeMethod>("--ranges", options.ranges, range_names())};
    require_supported(*settings);
  }
  require_use(options, {"calibration", "keep_float", "min_snr"}, settings.has_value(), "--quantize");
  require_use(options, {"ranges", "no_bias_correction"}, settings && settings->is_static(),
              "--quantize int8 or int16x8");
  require_use(options, {"percentile"}, settings && settings->ranges == RangeMethod::percentile, "--ranges percentile");
  require_use(options, {"group_size"}, settings && settings->scheme == Scheme::int4, "--quantize int4");
  if (options.group_size % 2 != 0) misuse("--group-size: expected an even number, found {}", options.group_size);
  return settings;
}

}  // namespace taper::quantize
