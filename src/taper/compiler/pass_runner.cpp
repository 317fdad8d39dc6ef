#include "taper/compiler/pass_runner.h"

#include <algorithm>

#include "taper/ir/text/print.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::compiler {
namespace {

constexpr int64_t max_printed_elements = 16;

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void require_known(std::string_view flag, const std::vector<std::string>& given,
                   const std::vector<std::string>& known) {
  for (const std::string& name : given) {
    if (!contains(known, name))
      throw UsageError(
          fmt::format("{}: there is no pass '{}' (--list-passes lists them){}", flag, name, did_you_mean(name, known)));
  }
}

}  // namespace

PassRunner::PassRunner(const Options& options, const std::vector<passes::Pass>& all_passes) : options_(options) {
  std::vector<std::string> names;
  for (const passes::Pass& pass : all_passes) names.push_back(pass.name);
  require_known("--skip-passes", options.skip_passes, names);
  names.insert(names.end(), {"import", "quantize", "partition", "all"});
  require_known("--print-after", options.print_after, names);
}

void PassRunner::run(std::vector<passes::Pass> passes, ir::Graph& graph) {
  std::erase_if(passes, [&](const passes::Pass& pass) { return contains(options_.skip_passes, pass.name); });
  if (watcher_)
    std::transform(passes.begin(), passes.end(), passes.begin(),
                   [&](const passes::Pass& pass) { return watched(pass); });
  passes::PassManager(std::move(passes)).run(graph, context_, [&](const passes::PassRun& run, const ir::Graph& result) {
    Total& total = total_of(run.pass.name);
    if (run.changed || total.runs == 0) after_stage(run.pass.name, result);
    ++total.runs;
    total.changes += run.changed ? 1 : 0;
    total.seconds += run.seconds;
  });
}

passes::Pass PassRunner::watched(const passes::Pass& pass) const {
  const auto run = [this, pass](ir::Graph& graph, const passes::PassContext& context) {
    bool told = false;
    passes::PassContext telling = context;
    telling.after_rewrite = [&](const std::string& root) {
      told = true;
      watcher_({pass.name, root});
    };
    const bool changed = pass.run(graph, telling);
    if (changed && !told) watcher_({pass.name});
    return changed;
  };
  return {pass.name, pass.description, run};
}

void PassRunner::after_stage(std::string_view stage, const ir::Graph& graph) const {
  if (!contains(options_.print_after, stage) && !contains(options_.print_after, "all")) return;
  fmt::print(stderr, "# after {}\n{}", stage,
             ir::print(graph, {.max_constant_elements = max_printed_elements, .provenance = true}));
}

void PassRunner::print_times() const {
  if (!options_.time_passes) return;
  fmt::print(stderr, "{:<30}{:>6}{:>9}{:>10}\n", "pass", "runs", "changed", "ms");
  for (const Total& total : totals_)
    fmt::print(stderr, "{:<30}{:>6}{:>9}{:>10.2f}\n", total.pass, total.runs, total.changes, total.seconds * 1e3);
}

PassRunner::Total& PassRunner::total_of(const std::string& pass) {
  const auto found =
      std::find_if(totals_.begin(), totals_.end(), [&](const Total& total) { return total.pass == pass; });
  return found != totals_.end() ? *found : totals_.emplace_back(Total{pass});
}

}  // namespace taper::compiler
