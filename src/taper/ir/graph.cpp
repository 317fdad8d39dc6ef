#include "taper/ir/graph.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "taper/base/limits.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ir/value_data.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::ir {
namespace {

struct Exit {
  Values outputs;
  TAPER_ARGUMENTS(outputs)
};

constexpr Op<Exit, Values> exit_op({
    .name = "return",
    .infer = [](const Exit&) { return Types(); },
    .traits = {.has_effect = true},
});

/// Everyone else sees nodes as constant, so that only their graph can change them.
Node& owned(const Node& node) { return const_cast<Node&>(node); }

void require_valid(const Type& type) {
  require(type.shape.size() <= max_rank, "a tensor has {} dimensions, and the limit is {}", type.shape.size(),
          max_rank);
  for (const Dim& dim : type.shape) require(dim.range().max >= 0, "the shape {} has a negative size", type.shape);
  if (is_static(type.shape)) {
    require(static_shape(type.shape).checked_bytes(size_of(type.dtype)), "the shape {} is too large", type.shape);
  }
}

}  // namespace

struct Graph::Counters {
  uint32_t nodes = 0;
  uint32_t values = 0;
  uint32_t symbols = 0;
};

struct Graph::Storage {
  std::shared_ptr<Counters> counters;
  std::deque<Node> nodes;
  std::deque<Value::Data> values;
  Node exit;  ///< Also the sentinel of the circular list of nodes.
  size_t size = 0;
  Values inputs;
  std::unordered_map<const Symbol*, Value> size_definers;
};

Graph::Graph() : Graph(std::make_shared<Counters>()) {}

Graph::Graph(std::shared_ptr<Counters> counters) : storage_(std::make_unique<Storage>()) {
  storage_->counters = std::move(counters);
  Node& exit = storage_->exit;
  exit.id_ = storage_->counters->nodes++;
  exit.op_ = &exit_op;
  exit.arguments_ = Exit().pack();
  exit.next_ = exit.previous_ = &exit;
}

Graph::~Graph() = default;

Subgraph Graph::make_subgraph() const { return Subgraph(new Graph(storage_->counters)); }
const Values& Graph::inputs() const { return storage_->inputs; }
const Node& Graph::exit() const { return storage_->exit; }
size_t Graph::size() const { return storage_->size; }

Value Graph::add_value(Type type) {
  require_valid(type);
  storage_->values.push_back({.graph = this, .id = storage_->counters->values++, .type = std::move(type)});
  return Value(&storage_->values.back());
}

Value Graph::add_input(Type type, std::string name) {
  const Value input = add_value(std::move(type));
  input.data_->name = std::move(name);
  storage_->inputs.push_back(input);
  return input;
}

Value Graph::add_constant(const HostTensor& tensor, std::string name) {
  const Value constant = add_value({tensor.dtype(), to_dims(tensor.shape().span())});
  constant.data_->constant = std::make_unique<const HostTensor>(tensor);
  constant.data_->name = std::move(name);
  return constant;
}

void Graph::set_outputs(const Values& outputs) {
  Node& exit = storage_->exit;
  unregister_uses(exit);
  exit.arguments_ = Exit{outputs}.pack();
  register_uses(exit);
}

Dim Graph::add_symbol(Range range) {
  return Dim(std::make_shared<const Symbol>(Symbol{fmt::format("n{}", storage_->counters->symbols++), range}));
}

const Node& Graph::draft(const Operator& op, Arguments arguments, Types results) {
  Node& node = storage_->nodes.emplace_back();
  node.id_ = storage_->counters->nodes++;
  node.op_ = &op;
  node.arguments_ = std::move(arguments);
  for (Type& type : results) {
    node.results_.push_back(add_value(std::move(type)));
    node.results_.back().data_->producer = &node;
  }
  return node;
}

const Node& Graph::draft_copy(const Node& original, Arguments arguments) {
  Node& node = owned(draft(original.op(), std::move(arguments), types_of(original.results())));
  node.id_ = original.id_;
  node.covers_ = original.covers_;
  for (size_t i = 0; i < node.results_.size(); ++i) copy_identity(node.results_[i], original.results_[i]);
  return node;
}

void Graph::insert(const Node& draft, const Node& before) {
  // A partition's call is inserted just before its nodes go.
  require(size() <= limits::nodes, "the graph grows past the limit of {} nodes", limits::nodes);
  Node& node = owned(draft);
  if (node.op().traits().defines_size) {
    storage_->size_definers[node.arguments_.back().as<Dim>().as_symbol().get()] = node.result();
  }
  for (const SymbolPtr& symbol : node.symbols()) {
    const auto definer = storage_->size_definers.find(symbol.get());
    if (definer == storage_->size_definers.end() || definer->second.producer() == &node) continue;
    node.size_definers_.push_back(definer->second);
  }
  register_uses(node);
  link(node, owned(before));
  ++storage_->size;
}

void Graph::move(const Node& node, const Node& before) {
  unlink(owned(node));
  link(owned(node), owned(before));
}

void Graph::erase(const Node& node) {
  for (const Value result : node.results()) {
    if (!result.uses().empty()) refuse("{} is erased while it is still used", node);
  }
  const Values inputs = node.inputs();
  unregister_uses(owned(node));
  unlink(owned(node));
  --storage_->size;
  for (const Value input : inputs) {
    if (input.uses().empty()) input.data_->constant.reset();
  }
}

std::vector<const SourceNode*> Graph::erase_if_dead(const Node& node) {
  std::vector<const SourceNode*> covered;
  std::vector<const Node*> candidates{&node};
  while (!candidates.empty()) {
    const Node* candidate = candidates.back();
    candidates.pop_back();
    if (candidate == nullptr || candidate->next_ == nullptr || !candidate->is_dead()) continue;
    for (const Value operand : candidate->operands()) candidates.push_back(operand.producer());
    covered.insert(covered.end(), candidate->covers_.begin(), candidate->covers_.end());
    erase(*candidate);
  }
  return covered;
}

void Graph::replace_uses(Value from, Value to) {
  if (from == to) return;
  for (const Use use : std::exchange(from.data_->uses, {})) {
    Node::Slot& slot = owned(*use.node).slots_[use.operand];
    *slot.value = to;
    slot.use = static_cast<uint32_t>(to.data_->uses.size());
    to.data_->uses.push_back(use);
  }
  add_origins(to, from.origins());
}

void Graph::add_origins(Value value, std::span<const Origin> origins) {
  value.data_->origins.insert(value.data_->origins.end(), origins.begin(), origins.end());
}

void Graph::add_covers(const Node& node, std::span<const SourceNode* const> sources) {
  auto& covers = owned(node).covers_;
  if (sources.empty()) return;
  const auto before = [](const auto* a, const auto* b) { return a->index < b->index; };
  const auto added = covers.insert(covers.end(), sources.begin(), sources.end());
  std::stable_sort(added, covers.end(), before);
  // Most come last, so a node that gains them one by one need not go through all that it has.
  const auto first = std::lower_bound(covers.begin(), added, *added, before);
  std::inplace_merge(first, added, covers.end(), before);
  covers.erase(std::unique(first, covers.end()), covers.end());
}

void Graph::copy_identity(Value value, Value original) {
  value.data_->id = original.id();
  value.data_->name = original.name();
  value.data_->origins = original.data_->origins;
}

void Graph::register_uses(Node& node) {
  const auto add = [&](Value& value) {
    if (!value) return;
    if (&value.graph() != this) refuse("{} uses a value of another graph", node);
    node.slots_.push_back({&value, static_cast<uint32_t>(value.data_->uses.size())});
    value.data_->uses.push_back({&node, static_cast<uint32_t>(node.slots_.size() - 1)});
  };
  for (Argument& argument : node.arguments_) {
    for (Value& value : argument.values()) add(value);
  }
  for (Value& definer : node.size_definers_) add(definer);
}

void Graph::unregister_uses(Node& node) {
  for (const Node::Slot& slot : node.slots_) {
    std::vector<Use>& uses = slot.value->data_->uses;
    const Use moved = uses.back();
    const uint32_t place = slot.use;
    uses[place] = moved;
    owned(*moved.node).slots_[moved.operand].use = place;
    uses.pop_back();
  }
  node.slots_.clear();
}

void Graph::link(Node& node, Node& before) {
  node.next_ = &before;
  node.previous_ = before.previous_;
  node.previous_->next_ = before.previous_ = &node;
}

void Graph::unlink(Node& node) {
  node.previous_->next_ = node.next_;
  node.next_->previous_ = node.previous_;
  node.next_ = node.previous_ = nullptr;
}

}  // namespace taper::ir
