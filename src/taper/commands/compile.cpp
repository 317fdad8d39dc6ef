#include "taper/commands/compile.h"

#include "taper/commands/distinct_files.h"
#include "taper/device/deployment.h"
#include "taper/formats/identify/identify.h"
#include "taper/support/output_file.h"
#include "taper/support/text.h"

namespace taper::commands {
namespace {

using compiler::MethodSource;
using options::misuse;

Compilation compile_into(Sink& sink, std::span<const MethodSource> sources, const Options& options) {
  std::optional<OutputFile> report_file;
  if (!options.report.empty()) report_file.emplace(options.report);
  compiler::Report report = compiler::compile(sources, options, sink);
  if (report_file) {
    report_file->write_text(compiler::to_json(report));
    report_file->commit();
  }
  for (const std::string& warning : report.warnings) note(warning);
  return {sink.contents(), std::move(report)};
}

SharedBytes pre_generated(const std::string& archive, const Options& options) {
  const std::string path = device::pre_generated_program(archive, options);
  const IdentifiedFile file = open_file(path, {FileKind::pte, FileKind::bpte});
  note(fmt::format("using {}; nothing is compiled, so the options for compiling have no effect", path));
  return file.contents;
}

}  // namespace

Compilation compile(std::span<const MethodSource> sources, const Options& options) {
  std::vector<std::string> archives;
  for (const MethodSource& source : sources) archives.push_back(source.path);
  require_distinct_files(options, std::move(archives));
  const bool compiles = options.pre_gen_pte.empty();
  if (!compiles && !options.emit_c.empty()) misuse("--emit-c needs a compile, and --pre-gen-pte compiles nothing");
  if (options.output.empty()) {
    MemorySink sink;
    return compiles ? compile_into(sink, sources, options) : Compilation{pre_generated(sources[0].path, options)};
  }
  OutputFile file(options.output);
  Compilation compilation =
      compiles ? compile_into(file, sources, options) : Compilation{pre_generated(sources[0].path, options)};
  if (!compiles) file.write(compilation.program.bytes);
  file.commit();
  return compilation;
}

SharedBytes program_for(const std::string& path, Options options) {
  if (!options.pre_gen_pte.empty()) return pre_generated(path, options);
  if (!options.debug_file.empty()) misuse("--debug-file does not apply to a .pt2, which is compiled in memory");
  options.no_verify = true;
  const MethodSource sources[] = {{.path = path}};
  return compile(sources, options).program;
}

}  // namespace taper::commands
