#include "taper/compiler/compiler.h"

#include <set>

#include "taper/compiler/firmware.h"
#include "taper/compiler/lower.h"
#include "taper/compiler/target_options.h"
#include "taper/formats/pte/framing.h"
#include "taper/import/import.h"
#include "taper/inspect/record.h"
#include "taper/inspect/verify.h"
#include "taper/ir/walk.h"
#include "taper/partition/decompose.h"
#include "taper/passes/general.h"
#include "taper/quantize/keep_list.h"
#include "taper/quantize/quantizer.h"
#include "taper/support/error_context.h"
#include "taper/support/output_files.h"
#include "taper/support/stopwatch.h"
#include "taper/support/text.h"

namespace taper::compiler {
namespace {

using Passes = std::vector<passes::Pass>;

Passes concatenated(Passes front, const Passes& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Passes all_passes(const Passes& float_passes, const Passes& edge_passes) {
  const Passes own = concatenated(float_passes, edge_passes);
  return concatenated(concatenated(passes::general_passes(), own), {partition::decompose_refused({}, {})});
}

std::vector<ir::Method> import_methods(std::span<const MethodSource> sources, std::span<const pt2::Archive> archives,
                                       const Options& options, Report& report) {
  std::vector<ir::Method> methods;
  for (import::Imported& imported : import::import_archives(archives, {options.max_dynamic_size})) {
    imported.method.name = sources[methods.size()].name;
    report.source_nodes += imported.method.sources->size();
    report.warnings.insert(report.warnings.end(), imported.warnings.begin(), imported.warnings.end());
    methods.push_back(std::move(imported.method));
  }
  return methods;
}

void quantize_method(ir::Method& method, const quantize::Settings& settings, const pt2::Archive& archive,
                     const PassRunner& runner, Report& report) {
  const quantize::Summary& summary =
      report.quantization.emplace_back(quantize::quantize(method, settings, archive.sample_inputs()));
  report.warnings.insert(report.warnings.end(), summary.warnings.begin(), summary.warnings.end());
  runner.after_stage("quantize", *method.graph);
}

void record_lowering(const ir::Graph& graph, const Report& report, inspect::MethodDebug& debug) {
  debug.target = report.target;
  inspect::record_graph(graph, debug);
  for (const Report::Partition& partition : report.partitions) {
    if (partition.method == debug.name) debug.partitions.push_back(partition.backend);
  }
  std::map<std::string_view, std::string_view> reasons;
  for (const Report::Fallback& fallback : report.fallbacks) {
    if (fallback.method == debug.name) reasons[fallback.node] = fallback.reason;
  }
  for (inspect::MethodDebug::Source& source : debug.sources) source.fallback = reasons[source.node.name];
}

void record_half_precision(const Report& report, inspect::MethodDebug& debug) {
  std::set<std::string_view> delegated;
  for (const Report::Partition& partition : report.partitions) {
    if (partition.method == debug.name && partition.backend == report.target)
      delegated.insert(partition.nodes.begin(), partition.nodes.end());
  }
  for (inspect::MethodDebug::Source& source : debug.sources) source.in_half |= delegated.contains(source.node.name);
}

/// The passes have changed the first import, so the sources are imported again.
void verify_methods(std::span<const pt2::Archive> archives, std::span<const inspect::MethodDebug> debug,
                    const Options& options, Sink& sink, Report& report) {
  std::vector<import::Imported> sources = import::import_archives(archives, {options.max_dynamic_size});
  const SharedBytes program = sink.contents();
  for (size_t i = 0; i < archives.size(); ++i) {
    sources[i].method.name = debug[i].name;
    const inspect::Verification result = within(archives[i].path(), [&] {
      return inspect::verify(sources[i].method, debug[i], archives[i].sample_inputs(), program, thread_count(options));
    });
    const std::string prefix = archives.size() > 1 ? debug[i].name + ": " : "";
    if (!result.summary.empty()) report.verified.push_back(prefix + result.summary);
    for (const std::string& note : result.notes) report.warnings.push_back(prefix + note);
  }
}

void write_artifacts(const std::string& folder, std::span<const emit::LoweredMethod> methods) {
  make_folder(folder);
  OutputFiles files;
  size_t index = 0;
  for (const emit::LoweredMethod& method : methods) {
    for (const partition::DelegateBlob& blob : method.delegates) {
      const std::string stem = fmt::format("{}/partition_{}", folder, index++);
      if (blob.artifacts.empty()) files.add(stem + ".bin").write(blob.bytes);
      for (const auto& [extension, bytes] : blob.artifacts) files.add(stem + extension).write(bytes);
    }
  }
  files.commit();
}

void require_delegates_for_their_options(const Target& target, const Options& options) {
  if (!target.backends.empty()) return;
  const char* flag = !options.artifacts.empty()         ? "--artifacts"
                     : options.min_acc_module_size != 1 ? "--min-acc-module-size"
                                                        : nullptr;
  if (flag != nullptr)
    throw UsageError(fmt::format("{} is about partitions, and --target {} makes none", flag, options.target));
}

}  // namespace

Report compile(std::span<const MethodSource> sources, const Options& given, Sink& sink, const Passes& extra_passes,
               const RewriteWatcher& watcher) {
  const Stopwatch stopwatch;
  const Options options = adapted_to_firmware(given);
  const Target target = find_target(options);
  require_options_of_target(options);
  require_delegates_for_their_options(target, options);
  const std::optional<quantize::Settings> quantization = quantize::read_settings(options, target.quantization);
  const Passes edge_passes = concatenated(target.edge_passes, extra_passes);
  PassRunner runner(options, all_passes(target.float_passes, edge_passes));
  Report report{.target = options.target};

  std::vector<pt2::Archive> archives;
  for (const MethodSource& source : sources) archives.emplace_back(source.path);
  std::vector<ir::Method> methods = import_methods(sources, archives, options, report);
  quantize::require_known_names(options.keep_float, methods);
  if (target.check_options) target.check_options(methods);
  const SkipList skipped(options, methods);
  for (const std::string& op : skipped.unused_operators())
    report.warnings.push_back(fmt::format("--skip-delegate-node-ops lists {}, which the model does not use", op));

  std::vector<emit::LoweredMethod> lowered;
  std::vector<inspect::MethodDebug> debug;
  for (size_t i = 0; i < methods.size(); ++i) {
    debug.push_back(inspect::record_source(methods[i], archives[i]));
    if (watcher) runner.watch([&, i](const Rewrite& rewrite) { watcher(rewrite, methods[i]); });
    within(sources[i].path, [&] {
      runner.after_stage("import", *methods[i].graph);
      runner.run(passes::general_passes(), *methods[i].graph);
      if (!target.float_passes.empty())
        runner.run(concatenated(target.float_passes, passes::cleanup_passes()), *methods[i].graph);
      if (quantization) quantize_method(methods[i], *quantization, archives[i], runner, report);
      ir::Graph& graph = *methods[i].graph;
      runner.run(edge_passes, graph);
      walk(graph, [&](const ir::Node& node) { ++report.operators[std::string(node.op().name())]; });
      inspect::record_quantization(graph, debug[i]);
      lowered.push_back(lower(methods[i], target, skipped, options, runner, report));
      record_lowering(graph, report, debug[i]);
      if (target.computes_in_half) record_half_precision(report, debug[i]);
    });
  }

  const HostTensor debug_data = inspect::encode_debug_data(debug);
  emit::EmitOptions emitting{.stock_runtime = target.stock_runtime};
  if (!options.strip_debug && options.debug_file.empty())
    emitting.attachments = {{std::string(pte::debug_key), debug_data}};
  const emit::MemoryUse memory = emit::emit_program(lowered, emitting, sink);
  report.weights_bytes = memory.weights_bytes;
  report.arena_bytes = memory.arena_bytes;
  if (!options.artifacts.empty()) write_artifacts(options.artifacts, lowered);
  runner.print_times();

  // Folded weights would otherwise stay in memory beside the loaded program's.
  lowered.clear();
  methods.clear();
  if (!options.no_verify) verify_methods(archives, debug, options, sink, report);
  if (!options.emit_c.empty()) emit_c(sink.contents().bytes, sources, options, report);
  if (!options.debug_file.empty()) write_file(options.debug_file, text_of(debug_data.bytes()));
  report.seconds = stopwatch.milliseconds() / 1e3;
  return report;
}

std::string list_passes(const Options& options) {
  const Target target = find_target(adapted_to_firmware(options));
  std::string text;
  for (const passes::Pass& pass : all_passes(target.float_passes, target.edge_passes))
    text += fmt::format("{:<30}{}\n", pass.name, pass.description);
  return text;
}

}  // namespace taper::compiler
