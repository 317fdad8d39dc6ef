#include "taper/compiler/blame.h"

#include <algorithm>
#include <map>

#include "taper/inspect/record.h"
#include "taper/ir/copy.h"
#include "taper/ir/text/print.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::compiler {
namespace {

using ir::Node;
using ir::Value;

constexpr int64_t max_printed_elements = 8;

/// The method just after a rewrite. Throwing it stops the compiler.
struct Snapshot {
  Rewrite rewrite;
  ir::Method method;
};

/// A graph's nodes by id, which a node keeps from one compilation to the next.
using NodesById = std::map<uint32_t, const Node*>;

NodesById nodes_of(const ir::Graph& graph) {
  NodesById nodes;
  for (const Node& node : graph) nodes[node.id()] = &node;
  return nodes;
}

/// One side of a rewrite: the nodes of `graph` that the other side lacks.
struct Side {
  std::vector<const Node*> nodes;
  ir::Values outputs;

  Side(const ir::Graph& graph, const NodesById& other) {
    for (const Node& node : graph) {
      // What is inside a branch or a loop may have changed.
      if (!other.contains(node.id()) || !node.subgraphs().empty()) nodes.push_back(&node);
    }
  }

  void add_inputs(std::map<uint32_t, Value>& inputs) const {
    ir::Values read = outputs;
    for (const Node* node : nodes) {
      for (const Value input : node->inputs()) read.push_back(input);
    }
    for (const Value value : read) {
      if (value.constant() == nullptr && std::count(nodes.begin(), nodes.end(), value.producer()) == 0)
        inputs.emplace(value.id(), value);
    }
  }
};

/// Both sides get `all` as their inputs.
ir::Subgraph extract(const ir::Graph& graph, const Side& side, const std::map<uint32_t, Value>& all) {
  std::map<uint32_t, Value> own;
  side.add_inputs(own);
  ir::Subgraph part = graph.make_subgraph();
  ir::Copier copier(*part);
  for (const auto& [id, value] : all) copier.add_input(own.contains(id) ? own.at(id) : value);
  for (const Node* node : side.nodes) copier.add_node(*node);
  ir::Values outputs;
  for (const Value output : side.outputs) outputs.push_back(copier[output]);
  part->set_outputs(outputs);
  return part;
}

/// Cuts out what differs between two graphs. The outputs are what the nodes that both have read in different ways.
void cut_out(const ir::Graph& before, const ir::Graph& after, Blame& blame) {
  const NodesById new_nodes = nodes_of(after);
  Side removed(before, new_nodes), added(after, nodes_of(before));
  const auto add_outputs = [&](const ir::Values& was, const ir::Values& is) {
    for (size_t i = 0; i < std::min(was.size(), is.size()); ++i) {
      const bool changed =
          was[i].id() != is[i].id() || std::count(removed.nodes.begin(), removed.nodes.end(), was[i].producer()) > 0;
      if (!changed || std::count(removed.outputs.begin(), removed.outputs.end(), was[i]) > 0) continue;
      removed.outputs.push_back(was[i]);
      added.outputs.push_back(is[i]);
    }
  };
  for (const Node& node : before) {
    if (new_nodes.contains(node.id())) add_outputs(node.inputs(), new_nodes.at(node.id())->inputs());
  }
  add_outputs(before.outputs(), after.outputs());
  std::map<uint32_t, Value> inputs;
  removed.add_inputs(inputs);
  added.add_inputs(inputs);
  const ir::Subgraph was = extract(before, removed, inputs), is = extract(after, added, inputs);
  const auto both = [&](int64_t max_elements) {
    const ir::PrintOptions options{max_elements, true};
    return fmt::format("# before\n{}# after\n{}", ir::print(*was, options), ir::print(*is, options));
  };
  blame.graphs = both(max_printed_elements);
  blame.reproducer = both(INT64_MAX);
}

class Bisection {
 public:
  Bisection(const ir::Method& source, const pt2::Archive& archive, const inspect::Calls& calls, const Options& options,
            const std::vector<passes::Pass>& extra_passes)
      : source_(source), archive_(archive), calls_(calls), options_(options), extra_passes_(extra_passes) {}

  Blame run() const {
    Blame blame;
    if (!diverges(compile_with([&](const Rewrite&, const ir::Method&) { ++blame.rewrite_count; }))) return blame;
    blame.culprit = Blame::Culprit::back_end;
    if (blame.rewrite_count == 0 || !diverges(after(blame.rewrite_count).method)) return blame;

    size_t right = 0, wrong = blame.rewrite_count;
    while (wrong - right > 1) {
      const size_t middle = (right + wrong) / 2;
      (diverges(after(middle).method) ? wrong : right) = middle;
    }
    const Snapshot guilty = after(wrong);
    blame.culprit = Blame::Culprit::rewrite;
    blame.rewrite = guilty.rewrite;
    blame.number = wrong;
    const ir::Method innocent = right == 0 ? source_ : after(right).method;
    cut_out(*innocent.graph, *guilty.method.graph, blame);
    return blame;
  }

 private:
  SharedBytes compile_with(const RewriteWatcher& watcher) const {
    const MethodSource sources[] = {{.path = archive_.path()}};
    MemorySink sink;
    compile(sources, options_, sink, extra_passes_, watcher);
    return sink.contents();
  }

  Snapshot after(size_t rewrites) const {
    try {
      compile_with([&](const Rewrite& rewrite, const ir::Method& method) {
        if (--rewrites == 0) throw Snapshot{rewrite, method};
      });
    } catch (const Snapshot& snapshot) {
      return snapshot;
    }
    refuse("the passes do not make the same rewrites each time, so they cannot be bisected");
  }

  bool diverges(const inspect::MethodDebug& debug, inspect::Subject& subject) const {
    return inspect::compare({source_, debug, calls_, false}, subject).first_divergence() != nullptr;
  }

  bool diverges(const SharedBytes& program) const {
    const inspect::Compiled compiled = inspect::read_compiled(program, {});
    session::Session session(program, "the program",
                             {.threads = thread_count(options_), .tensorrt_on_cpu = options_.tensorrt_on_cpu});
    return diverges(compiled.debug, *inspect::program_subject(session, compiled));
  }

  bool diverges(const ir::Method& method) const {
    inspect::MethodDebug debug = inspect::record_source(source_, archive_);
    inspect::record_quantization(*method.graph, debug);
    inspect::record_graph(*method.graph, debug);
    return diverges(debug, *inspect::graph_subject(method));
  }

  const ir::Method& source_;
  const pt2::Archive& archive_;
  const inspect::Calls& calls_;
  const Options& options_;
  const std::vector<passes::Pass>& extra_passes_;
};

}  // namespace

Blame blame(const ir::Method& source, const pt2::Archive& archive, const inspect::Calls& calls, Options options,
            const std::vector<passes::Pass>& extra_passes) {
  options.no_verify = true;
  options.strip_debug = options.time_passes = false;
  options.artifacts = options.debug_file = "";
  options.print_after.clear();
  return Bisection(source, archive, calls, options, extra_passes).run();
}

std::string summary(const Blame& blame) {
  if (blame.culprit == Blame::Culprit::nothing) {
    return "blame: compiled again with these options, the model has no fault. The file came from other weights, other "
           "options or another version of Taper\n";
  }
  if (blame.culprit == Blame::Culprit::back_end) {
    return fmt::format(
        "blame: no pass. The graph is right after all its {}, so the fault is in the back end or its kernels\n",
        counted(blame.rewrite_count, "rewrite"));
  }
  return fmt::format("blame: the pass {}, in rewrite {} of {}{}\n{}", blame.rewrite.pass, blame.number,
                     blame.rewrite_count, blame.rewrite.root.empty() ? "" : ", of " + blame.rewrite.root, blame.graphs);
}

}  // namespace taper::compiler
