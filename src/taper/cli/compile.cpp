#include "taper/cli/compile.h"

#include <filesystem>
#include <optional>

#include "taper/cli/command.h"
#include "taper/compiler/compiler.h"
#include "taper/device/deployment.h"
#include "taper/formats/identify/identify.h"
#include "taper/support/output_file.h"
#include "taper/support/text.h"

namespace taper::cli {
namespace {

namespace fs = std::filesystem;
using compiler::MethodSource;
using options::misuse;

/// "NAME=FILE", unless a file has that whole name.
MethodSource parse_source(const std::string& operand, bool needs_name) {
  const size_t equals = operand.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || operand.find('/') < equals || fs::exists(operand, ignored)) {
    if (needs_name) misuse("each of several archives needs a method name: write NAME={}", operand);
    return {.path = operand};
  }
  if (equals == 0 || equals + 1 == operand.size()) misuse("expected NAME=FILE, found '{}'", operand);
  return {operand.substr(0, equals), operand.substr(equals + 1)};
}

std::vector<MethodSource> parse_sources(std::span<const std::string> operands) {
  std::vector<MethodSource> sources;
  for (const std::string& operand : operands) {
    const MethodSource source = parse_source(operand, operands.size() > 1);
    for (const MethodSource& earlier : sources) {
      if (earlier.name == source.name) misuse("two archives have the method name '{}'", source.name);
    }
    sources.push_back(source);
  }
  return sources;
}

std::string default_output(std::span<const MethodSource> sources) {
  if (sources.size() > 1) misuse("several archives need -o FILE to name their program");
  // A wrong kind of file is the greater fault, and a .pte would otherwise be blamed for overwriting itself.
  open_file(sources[0].path, {FileKind::pt2});
  return fs::path(sources[0].path).replace_extension(".pte");
}

void check_distinct_files(std::span<const MethodSource> sources, const Options& options) {
  if (same_file(options.output, options.report)) misuse("--output and --report both name {}", options.report);
  for (const std::string& other : {options.output, options.report}) {
    if (same_file(options.debug_file, other)) misuse("--debug-file names {}, which is written as well", other);
  }
  for (const MethodSource& source : sources) {
    if (same_file(options.debug_file, source.path)) misuse("--debug-file would overwrite the archive {}", source.path);
    if (same_file(options.output, source.path)) misuse("--output would overwrite the archive {}", source.path);
    if (same_file(options.report, source.path)) misuse("--report would overwrite the archive {}", source.path);
  }
}

compiler::Report compile_and_report(std::span<const MethodSource> sources, const Options& options, Sink& sink) {
  check_distinct_files(sources, options);
  std::optional<OutputFile> report_file;
  if (!options.report.empty()) report_file.emplace(options.report);
  compiler::Report report = compiler::compile(sources, options, sink);
  if (report_file) {
    report_file->write_text(compiler::to_json(report));
    report_file->commit();
  }
  for (const std::string& warning : report.warnings) note(warning);
  return report;
}

SharedBytes pre_generated(const std::string& archive, const Options& options) {
  const std::string path = device::pre_generated_program(archive, options);
  const IdentifiedFile file = open_file(path, {FileKind::pte, FileKind::bpte});
  note(fmt::format("using {}; nothing is compiled, so the options for compiling have no effect", path));
  return file.contents;
}

void write_program(std::span<const std::string> operands, Options options) {
  const std::vector<MethodSource> sources = parse_sources(operands);
  if (options.output.empty()) options.output = default_output(sources);
  if (options::choice_of("profile_level", options) > 0)
    note("--profile-level takes effect when the program runs; give it to `profile` or `run` as well");
  OutputFile file(options.output);
  std::string summary;
  if (options.pre_gen_pte.empty()) {
    summary = compiler::summary(compile_and_report(sources, options, file));
  } else {
    check_distinct_files(sources, options);
    file.write(pre_generated(sources[0].path, options).bytes);
  }
  file.commit();
  print(fmt::format("{}wrote {} ({})\n", summary, options.output, byte_count(file.size())));
}

}  // namespace

bool same_file(const std::string& a, const std::string& b) {
  const auto resolved = [](const std::string& path) {
    std::error_code error;
    const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
    return error ? fs::path(path) : real;
  };
  return !a.empty() && !b.empty() && resolved(a) == resolved(b);
}

SharedBytes program_for(const std::string& path, Options options) {
  if (!options.pre_gen_pte.empty()) return pre_generated(path, options);
  if (!options.debug_file.empty()) misuse("--debug-file does not apply to a .pt2, which is compiled in memory");
  options.no_verify = true;
  const MethodSource sources[] = {{.path = path}};
  MemorySink sink;
  compile_and_report(sources, options, sink);
  return sink.contents();
}

void compile_command(const Invocation& invocation) {
  const Options options = invocation.options();
  if (options.list_passes) return print(compiler::list_passes(options));
  write_program(invocation.operands(std::max<size_t>(1, invocation.line.operands.size())), options);
}

void compile_only_command(const Invocation& invocation) {
  const Options options = invocation.options_with(options::Group::writing);
  if (options.list_passes) return print(compiler::list_passes(options));
  write_program(invocation.operands(1), options);
}

}  // namespace taper::cli
