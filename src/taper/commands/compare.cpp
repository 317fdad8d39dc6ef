#include <algorithm>

#include "taper/backends/tensorrt/run/driver.h"
#include "taper/commands/compile.h"
#include "taper/commands/inputs.h"
#include "taper/commands/inspection.h"
#include "taper/commands/traces.h"
#include "taper/compiler/blame.h"
#include "taper/device/deployment.h"
#include "taper/formats/identify/identify.h"
#include "taper/formats/npy/npy.h"
#include "taper/import/import.h"
#include "taper/inspect/dump.h"
#include "taper/inspect/page.h"
#include "taper/inspect/record.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/support/error_context.h"
#include "taper/support/output_files.h"
#include "taper/support/text.h"

namespace taper::commands {
namespace {

using inspect::Calls;
using inspect::Comparison;
using runner::Job;
using Tensors = std::vector<HostTensor>;

constexpr size_t most_named_weights = 3;
constexpr int timed_calls = 5;

/// A source and the program that was compiled from it.
struct Pair {
  Options options;
  pt2::Archive archive;
  ir::Method source;
  std::string path;
  SharedBytes program;
  inspect::Compiled compiled;

  session::Session load(bool fuses) const { return {program, path, device::session_options(options, fuses)}; }
};

/// Without debug data, only the inputs and outputs can show that a program is another model's.
void require_same_interface(const ir::Method& source, const session::MethodInfo& method) {
  const auto require_same = [](std::string_view kind, std::span<const ir::Value> values,
                               std::vector<session::Port> ports) {
    std::erase_if(ports, [](const session::Port& port) { return port.type == "None"; });
    require(ports.size() == values.size(), "it was compiled from another graph: it has {}, and the source has {}",
            counted(ports.size(), kind), values.size());
    for (size_t i = 0; i < ports.size(); ++i) {
      const bool is_fixed = ports[i].is_tensor && !ports[i].dynamic;
      require(!is_fixed || may_be_equal(values[i].type(), {ports[i].dtype, ir::to_dims(ports[i].shape.span())}),
              "it was compiled from another graph: its {} {} is {}, and the source's is {}", kind, i, ports[i].type,
              values[i].type());
    }
  };
  const ir::Values outputs = source.graph->outputs();
  require_same("input", std::span(source.graph->inputs()).first(source.user_input_count()), method.inputs);
  require_same("output", std::span(outputs).first(source.user_output_count()), method.outputs);
}

void check_ancestry(const Pair& pair) {
  if (!pair.compiled.has_debug_data()) {
    require_same_interface(pair.source, pair.compiled.method);
    return note(pair.path + " has no debug data, so only its outputs are compared");
  }
  const std::vector<std::string> changed = changed_weights(pair.compiled.debug, pair.source, pair.archive);
  if (changed.empty()) return;
  const size_t named = std::min(changed.size(), most_named_weights);
  warn(fmt::format("{} was compiled from other weights than those of {}: {}{}", pair.path, pair.archive.path(),
                   join(std::span(changed).first(named)),
                   changed.size() > named ? fmt::format(" and {} more", changed.size() - named) : ""));
}

Pair open_pair(const Invocation& invocation) {
  const auto operands = invocation.operands(invocation.line.operands.size() == 1 ? 1 : 2);
  const bool compiles = operands.size() == 1 || invocation.names("blame");
  Options options =
      compiles ? invocation.options() : invocation.options_without(options::Group::compiling, "a compiled program");
  if (options.repeat > 0) options::misuse("--repeat does not apply to `compare`; give --input again for more calls");
  if (!options.reproducer.empty() && !options.blame) options::misuse("--reproducer needs --blame");
  if (!options.etdump.empty() && options.debug_buffer.empty())
    options::misuse("--etdump needs --debug-buffer, which holds the values to compare");
  if (!options.etdump.empty() && !options.device.empty())
    options::misuse("--device is about a run, and --etdump takes the place of that");
  if (operands.size() == 2 && !options.pre_gen_pte.empty()) options::misuse("--pre-gen-pte names a second program");
  device::require_device_for_its_options(options);

  Pair pair{options, pt2::Archive(operands[0]), {}, operands.back()};
  pair.program = operands.size() == 1
                     ? program_for(pair.path, options)
                     : expect_file(invocation.last_file(), pair.path, {FileKind::pte, FileKind::bpte}).contents;
  pair.compiled =
      within(pair.path, [&] { return inspect::read_compiled(pair.program, options.method, options.debug_file); });
  if (!invocation.names("target") && pair.compiled.has_debug_data()) pair.options.target = pair.compiled.debug.target;
  // As in verification, and the run says so.
  if (pair.options.target == "tensorrt" && options.device.empty() && !backends::tensorrt::has_driver())
    pair.options.tensorrt_on_cpu = true;
  pair.source = import::import_archives({&pair.archive, 1}, {options.max_dynamic_size}).front().method;
  within(pair.path, [&] { check_ancestry(pair); });
  return pair;
}

/// One sample for each .npz file, or for each run of as many .npy files as the method has inputs.
Calls read_calls(const Pair& pair) {
  const session::MethodInfo& method = pair.compiled.method;
  const std::span<const std::string> paths = pair.options.inputs;
  if (!pair.options.samples.empty()) return read_samples(pair.options.samples, method);
  if (paths.empty()) {
    const pt2::SampleInputs samples = pair.archive.sample_inputs();
    return {method.inputs.empty() ? Tensors() : sample_inputs(samples, pair.archive.path(), method)};
  }
  Calls calls;
  for (size_t next = 0; next < paths.size();) {
    const bool is_whole = open_file(paths[next], {FileKind::npy, FileKind::npz}).kind == FileKind::npz;
    const size_t count = is_whole ? 1 : std::clamp<size_t>(method.inputs.size(), 1, paths.size() - next);
    calls.push_back(read_inputs(paths.subspan(next, count), method));
    next += count;
  }
  return calls;
}

/// One trip records the calls, which are replayed here.
std::unique_ptr<inspect::Subject> record_on_device(const Pair& pair, const Calls& calls, bool fuses) {
  Job job{.recording = pair.options.dump_intermediate_outputs ? Job::Recording::delegate_values
                                                              : Job::Recording::instruction_values};
  for (const Tensors& inputs : calls) job.calls.push_back({pair.options.method, inputs});
  device::Deployment deployment(pair.program, pair.path, pair.options, note, fuses);
  return inspect::trace_subject(deployment.perform(job).traces, pair.compiled);
}

Comparison compare_program(const Pair& pair, const Calls& calls) {
  const inspect::Inquiry inquiry{pair.source, pair.compiled.debug, calls};
  if (!pair.options.etdump.empty())
    return inspect::compare(inquiry,
                            *inspect::trace_subject(read_dump(pair.options, pair.compiled.method), pair.compiled));
  if (!pair.options.device.empty()) {
    const auto shipped = record_on_device(pair, calls, true);
    if (!pair.options.dump_intermediate_outputs) return inspect::compare(inquiry, *shipped);
    return inspect::compare(inquiry, *shipped, *record_on_device(pair, calls, false));
  }
  session::Session shipped = pair.load(true), unfused = pair.load(false);
  for (const std::string& stand_in : shipped.stand_ins()) note(stand_in);
  return inspect::compare(inquiry, *program_subject(shipped, pair.compiled), *program_subject(unfused, pair.compiled));
}

/// PyTorch's outputs against the reference's, which shows whether Taper reads the model as PyTorch does.
Comparison compare_expected(const Pair& pair, const Calls& calls) {
  const size_t count = pair.source.user_output_count();
  Tensors all;
  for (const std::string& path : pair.options.expected) {
    const IdentifiedFile file = open_file(path, {FileKind::npy, FileKind::npz});
    within(path, [&] {
      if (file.kind == FileKind::npy) return all.push_back(npy::read(file.contents));
      for (const npy::NamedArray& array : npy::read_npz(file.contents)) all.push_back(array.tensor);
    });
  }
  require(all.size() == count * calls.size(), "--expected: the model has {} and there {} {}, so expected {}, found {}",
          counted(count, "output"), calls.size() == 1 ? "is" : "are", counted(calls.size(), "sample"),
          counted(count * calls.size(), "array"), all.size());
  std::vector<Tensors> outputs(calls.size());
  for (size_t i = 0; i < all.size(); ++i) outputs[i / count].push_back(all[i]);
  Comparison comparison = inspect::compare({pair.source, {}, calls}, *inspect::outputs_subject(outputs));
  comparison.unmatched.clear();
  return comparison;
}

inspect::Profile time_program(const Pair& pair, const Tensors& inputs) {
  if (!pair.options.etdump.empty()) return profile_of(read_dump(pair.options, pair.compiled.method), pair.compiled, 0);
  Options options = pair.options;
  options.profile_level = "detailed";
  // A model with state is called once, since a cache may be full after that.
  const Job job = pair.source.states.empty()
                      ? Job{Job::Task::profile, {{options.method, inputs}}, timed_calls}
                      : Job{Job::Task::run, {{options.method, inputs}}, 1, Job::Recording::times};
  const runner::Outcome outcome = device::Deployment(pair.program, pair.path, options, note).perform(job);
  return profile_of(outcome.traces, pair.compiled, outcome.peak_gflops);
}

/// All that the command found.
struct Findings {
  Comparison comparison;
  std::optional<Comparison> expected;
  std::optional<compiler::Blame> blame;

  bool blames_a_rewrite() const { return blame && blame->culprit == compiler::Blame::Culprit::rewrite; }
};

std::string to_json(const Findings& findings) {
  JsonWriter json;
  write_members(findings.comparison, json.begin_object());
  if (findings.expected) {
    write_members(*findings.expected, json.key("expected").begin_object());
    json.end();
  }
  if (findings.blame) {
    json.key("blame").begin_object().member("text", summary(*findings.blame)).key("pass");
    (findings.blames_a_rewrite() ? json.value(findings.blame->rewrite.pass) : json.null()).end();
  }
  return json.end().text();
}

std::string to_text(const Findings& findings, bool detailed) {
  std::string text = to_text(findings.comparison, detailed);
  if (findings.expected)
    text += "\nthe expected outputs against the reference:\n" + to_text(*findings.expected, detailed);
  return findings.blame ? text + summary(*findings.blame) : text;
}

std::vector<std::string> warnings_of(const Comparison& comparison, const Pair& pair) {
  std::vector<std::string> warnings;
  if (pair.options.dump_intermediate_outputs && pair.compiled.debug.target == "qnn" &&
      pair.path != pair.archive.path() && std::ranges::none_of(comparison.rows, &Comparison::Row::probed)) {
    warnings.emplace_back(
        "no value came from inside the NPU's partitions; compile the program with --dump-intermediate-outputs too");
  }
  if (!comparison.probing_effect.empty()) {
    warnings.push_back(fmt::format(
        "PROBING CHANGED THE OUTPUTS: {}. Values seen only that way may not be those of the program as it ships",
        comparison.probing_effect));
  }
  return warnings;
}

std::string mismatch_of(const Findings& findings, const Pair& pair) {
  if (const Comparison::Row* first = findings.comparison.first_divergence())
    return fmt::format("{} differs from its source: {}", pair.path, describe_divergence(*first));
  const Comparison::Row* row = findings.expected ? findings.expected->first_divergence() : nullptr;
  if (row == nullptr) return {};
  return fmt::format(
      "the program agrees with Taper's reading of {}, but neither gives the expected outputs: {}\n"
      "Check that they are for these inputs and weights, in eval mode",
      pair.archive.path(), describe_divergence(*row));
}

}  // namespace

Inspection compare(const Invocation& invocation, bool wants_page) {
  const Pair pair = open_pair(invocation);
  const Options& options = pair.options;
  const Calls calls =
      invocation.make_inputs ? invocation.make_inputs(pair.program, pair.compiled.method) : read_calls(pair);
  Findings findings;
  if (!options.expected.empty()) findings.expected = compare_expected(pair, calls);
  findings.comparison = within(pair.path, [&] { return compare_program(pair, calls); });
  if (options.blame && findings.comparison.first_divergence() != nullptr)
    findings.blame = compiler::blame(pair.source, pair.archive, calls, options);

  Inspection inspection{.text = to_text(findings, options.detailed),
                        .json = to_json(findings),
                        .warnings = warnings_of(findings.comparison, pair),
                        .mismatch = mismatch_of(findings, pair)};
  if (wants_page || !options.html.empty()) {
    const inspect::Profile times = time_program(pair, calls.at(0));
    inspection.page = inspect::to_html(pair.path, pair.compiled, &findings.comparison, &times);
  }
  OutputFiles files;
  if (!options.html.empty()) files.add(options.html).write_text(inspection.page);
  if (!options.json_file.empty()) files.add(options.json_file).write_text(inspection.json);
  if (!options.reproducer.empty() && findings.blames_a_rewrite())
    files.add(options.reproducer).write_text(findings.blame->reproducer);
  files.commit();
  return inspection;
}

}  // namespace taper::commands
