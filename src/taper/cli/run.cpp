#include <algorithm>
#include <cmath>
#include <list>

#include "taper/cli/inspection.h"
#include "taper/cli/preview.h"
#include "taper/cli/program.h"
#include "taper/formats/npy/npy.h"
#include "taper/support/output_file.h"
#include "taper/support/text.h"

namespace taper::cli {
namespace {

using npy::NamedArray;

std::vector<NamedArray> named(const session::Results& results) {
  std::vector<NamedArray> arrays;
  for (const HostTensor& output : results.outputs) arrays.push_back({fmt::format("output_{}", arrays.size()), output});
  for (const auto& [index, value] : results.updated_inputs)
    arrays.push_back({fmt::format("updated_input_{}", index), value});
  return arrays;
}

/// No file appears until all are written.
void save(const std::vector<NamedArray>& arrays, const std::string& folder) {
  make_folder(folder);
  std::list<OutputFile> files;
  for (const auto& [name, tensor] : arrays)
    npy::write(tensor, files.emplace_back(fmt::format("{}/{}.npy", folder, name)));
  for (OutputFile& file : files) file.commit();
}

const session::Results& call_repeatedly(Program& program, std::span<const HostTensor> inputs, std::string_view method) {
  for (int64_t call = 1; call < program.options.repeat; ++call) program.session.call_borrowed(inputs, method);
  return program.session.call_borrowed(inputs, method);
}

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

void run_test_cases(Program& program) {
  const Options& options = program.options;
  if (!options.output_dir.empty())
    options::misuse("--output-dir needs --input: with none, a .bpte runs its test cases");
  if (!options.etdump.empty()) options::misuse("--etdump needs --input: with none, a .bpte runs its test cases");
  size_t count = 0;
  size_t failures = 0;
  for (const session::TestCase& test : program.session.test_cases()) {
    if (!options.method.empty() && test.method != options.method) continue;
    const std::string fault =
        difference(call_repeatedly(program, test.inputs, test.method).outputs, test.expected_outputs);
    print(fmt::format("case {} ({}): {}\n", count++, test.method, fault.empty() ? "passed" : fault));
    failures += fault.empty() ? 0 : 1;
  }
  require(count > 0, "{} has no test case for the method '{}'", program.path, options.method);
  if (failures > 0)
    throw MismatchError(fmt::format("{}: {} of {} failed", program.path, failures, counted(count, "test case")));
}

}  // namespace

void run_command(const Invocation& invocation) {
  Program program = load_program(invocation);
  const Options& options = program.options;
  if (options.inputs.empty() && !program.session.test_cases().empty()) return run_test_cases(program);

  require_distinct(std::vector{options.etdump, options.debug_buffer}, {&program.path, 1});
  const std::vector<HostTensor> inputs = program.inputs();
  const std::vector<NamedArray> results =
      named(options.etdump.empty() ? call_repeatedly(program, inputs, options.method)
                                   : call_and_dump(program.session, inputs, options));
  if (!options.output_dir.empty()) save(results, options.output_dir);
  for (const auto& [name, tensor] : results) print(fmt::format("{}: {}\n", name, preview(tensor)));
}

}  // namespace taper::cli
