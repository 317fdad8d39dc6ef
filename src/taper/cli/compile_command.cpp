#include <filesystem>

#include "taper/cli/command.h"
#include "taper/commands/compile.h"
#include "taper/formats/identify/identify.h"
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

void write_program(std::span<const std::string> operands, Options options) {
  const std::vector<MethodSource> sources = parse_sources(operands);
  if (options.output.empty() && options.emit_c.empty()) options.output = default_output(sources);
  if (options::choice_of("profile_level", options) > 0)
    commands::note("--profile-level takes effect when the program runs; give it to `profile` or `run` as well");
  const auto [program, report] = commands::compile(sources, options);
  if (report) print(compiler::summary(*report));
  if (report && report->firmware) print(fmt::format("wrote {}\n", join(report->firmware->files)));
  if (!options.output.empty()) print(fmt::format("wrote {} ({})\n", options.output, byte_count(program.bytes.size())));
}

}  // namespace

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
