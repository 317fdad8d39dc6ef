#include "taper/cli/test_cases.h"

#include <cmath>

#include "taper/cli/command.h"
#include "taper/cli/preview.h"
#include "taper/support/text.h"

namespace taper::cli {
namespace {

/// Integers, NaN and infinity must be exact. The other floats must be near as a whole, by relative L2 distance.
bool agrees(const HostTensor& found, const HostTensor& expected) {
  if (found.dtype() != expected.dtype() || found.shape() != expected.shape()) return false;
  if (!is_float(expected.dtype())) return text_of(found.bytes()) == text_of(expected.bytes());
  double error = 0;
  double size = 0;
  const int64_t count = expected.numel();
  for (int64_t i = 0; i < count; ++i) {
    const double value = found.at(i);
    const double wanted = expected.at(i);
    if (std::isfinite(wanted)) {
      error += (value - wanted) * (value - wanted);
      size += wanted * wanted;
    } else if (value != wanted && !(std::isnan(value) && std::isnan(wanted))) {
      return false;
    }
  }
  return std::sqrt(error) <= (is_half(expected.dtype()) ? 2e-2 : 1e-3) * std::sqrt(size) + 1e-6;
}

/// The first difference, or nothing.
std::string difference(std::span<const HostTensor> found, std::span<const HostTensor> expected) {
  if (found.size() != expected.size()) {
    return fmt::format("expected {}, found {}", counted(expected.size(), "output"), found.size());
  }
  for (size_t i = 0; i < found.size(); ++i) {
    if (agrees(found[i], expected[i])) continue;
    return fmt::format("output {} differs\n  expected {}\n  found    {}", i, preview(expected[i]), preview(found[i]));
  }
  return {};
}

}  // namespace

void run_test_cases(commands::Program& program) {
  const Options& options = program.options;
  if (!options.output_dir.empty())
    options::misuse("--output-dir needs --input: with none, a .bpte runs its test cases");
  if (!options.etdump.empty()) options::misuse("--etdump needs --input: with none, a .bpte runs its test cases");
  runner::Job job{.repeat = options.repeat};
  std::vector<const session::TestCase*> tests;
  for (const session::TestCase& test : program.deployment.test_cases()) {
    if (!options.method.empty() && test.method != options.method) continue;
    job.calls.push_back({test.method, test.inputs});
    tests.push_back(&test);
  }
  const size_t count = tests.size();
  require(count > 0, "{} has no test case for the method '{}'", program.path, options.method);
  const runner::Outcome outcome = program.deployment.perform(job);
  size_t failures = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::string fault = difference(outcome.results[i].outputs, tests[i]->expected_outputs);
    print(fmt::format("case {} ({}): {}\n", i, tests[i]->method, fault.empty() ? "passed" : fault));
    failures += fault.empty() ? 0 : 1;
  }
  if (failures > 0)
    throw MismatchError(fmt::format("{}: {} of {} failed", program.path, failures, counted(count, "test case")));
}

}  // namespace taper::cli
