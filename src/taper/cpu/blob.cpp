#include "taper/cpu/blob.h"

#include <type_traits>

#include "taper/formats/pte/copy_budget.h"
#include "taper/formats/pte/version.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/wire/cpu_blob_generated.h"

namespace taper::cpu {
namespace {

template <class T>
concept Record = requires(T& record) {
  record.fields();
};
template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

/// Walks an operator's attributes down to numbers and strings, which `Self` reads or writes.
template <class Self>
struct FieldWalker {
  Self& self() { return static_cast<Self&>(*this); }

  void walk(Record auto& record) {
    std::apply([this](auto&... field) { (this->walk(field), ...); }, record.fields());
  }
  template <class T, size_t n>
  void walk(std::array<T, n>& items) {
    for (T& item : items) walk(item);
  }
  template <class T>
  void walk(std::vector<T>& items) {
    items.resize(self().length(items.size()));
    for (T& item : items) walk(item);
  }
  void walk(Number auto& number) { self().number(number); }
  void walk(float& real) { self().real(real); }
  void walk(std::string& text) { self().string(text); }
};

struct FieldWriter : FieldWalker<FieldWriter> {
  std::vector<int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string> strings;

  size_t length(size_t count) {
    number(count);
    return count;
  }
  void number(Number auto value) { integers.push_back(static_cast<int64_t>(value)); }
  void real(float value) { reals.push_back(value); }
  void string(const std::string& text) { strings.push_back(text); }
};

/// One of a node's lists, which may be absent.
template <class T>
struct Cursor {
  const flatbuffers::Vector<T>* list;
  uint32_t next = 0;

  size_t left() const { return pte::items(list).size() - next; }
};

template <class T>
std::vector<T> items_of(const flatbuffers::Vector<T>* list) {
  std::vector<T> items(pte::items(list).size());
  for (size_t i = 0; i < items.size(); ++i) items[i] = pte::item_at(list, i);
  return items;
}

class FieldReader : public FieldWalker<FieldReader> {
 public:
  explicit FieldReader(const wire::Node& node)
      : integers_{node.integers()}, reals_{node.reals()}, strings_{node.strings()} {}

  /// Whether every attribute was there and in range, and nothing is left over.
  bool matched() const { return ok_ && integers_.left() + reals_.left() + strings_.left() == 0; }

  size_t length(size_t /*old*/) { return below(static_cast<int64_t>(integers_.left())); }
  void number(int64_t& value) { value = take(integers_); }
  void number(bool& value) { value = below(2) != 0; }
  void number(DType& value) {
    const std::optional<DType> dtype = dtype_numbered(take(integers_));
    if (expect(dtype.has_value())) value = *dtype;
  }
  template <class Enum>
  void number(Enum& value) {
    value = static_cast<Enum>(below(static_cast<int64_t>(Enum::count)));
  }
  void real(float& value) { value = take(reals_); }
  void string(std::string& text) {
    if (expect(strings_.left() > 0)) text = strings_.list->Get(strings_.next++)->str();
  }

 private:
  bool expect(bool condition) {
    ok_ = ok_ && condition;
    return condition;
  }
  template <class T>
  T take(Cursor<T>& cursor) {
    return expect(cursor.left() > 0) ? pte::item_at(cursor.list, cursor.next++) : T{};
  }
  int64_t below(int64_t limit) {
    const int64_t value = take(integers_);
    return expect(value >= 0 && value < limit) ? value : 0;
  }

  Cursor<int64_t> integers_;
  Cursor<float> reals_;
  Cursor<flatbuffers::Offset<flatbuffers::String>> strings_;
  bool ok_ = true;
};

template <size_t... index>
Op make_op(size_t wanted, std::index_sequence<index...> /*all*/) {
  Op op;
  ((index == wanted ? void(op.emplace<index>()) : void()), ...);
  return op;
}

Result<Node> read_node(const wire::Node& stored, const runtime::NamedData& named_data) {
  constexpr size_t op_count = std::variant_size_v<Op>;
  TAPER_CHECK(stored.op() < op_count, unsupported, "operator number ", stored.op(), " is unknown; use a newer Taper");
  Node node{make_op(stored.op(), std::make_index_sequence<op_count>()), items_of(stored.inputs()), stored.debug_id(),
            stored.value_debug_id()};
  FieldReader reader(stored);
  std::visit([&](auto& op) { reader.walk(op); }, node.op);
  TAPER_CHECK(reader.matched(), invalid_program, "its attributes are not those of its operator");
  if (auto* weight = std::get_if<Weight>(&node.op)) {
    const std::optional<Bytes> bytes = named_data.find(weight->key);
    TAPER_CHECK(bytes, invalid_program, "the weight '", weight->key, "' is not in the program or its data files");
    weight->bytes = *bytes;
  }
  return node;
}

template <class T>
const std::vector<T>* unless_empty(const std::vector<T>& items) {
  return items.empty() ? nullptr : &items;
}

flatbuffers::Offset<wire::Node> write_node(flatbuffers::FlatBufferBuilder& builder, Node node) {
  FieldWriter writer;
  std::visit([&](auto& op) { writer.walk(op); }, node.op);
  std::vector<flatbuffers::Offset<flatbuffers::String>> strings;
  for (const std::string& text : writer.strings) strings.push_back(builder.CreateString(text));
  return wire::CreateNodeDirect(builder, node.op.index(), unless_empty(writer.integers), unless_empty(writer.reals),
                                unless_empty(strings), unless_empty(node.inputs), node.debug_id, node.value_debug_id);
}

}  // namespace

std::vector<std::byte> write_blob(const Graph& graph) {
  flatbuffers::FlatBufferBuilder builder;
  std::vector<flatbuffers::Offset<wire::Node>> nodes;
  for (const Node& node : graph.nodes) nodes.push_back(write_node(builder, node));
  wire::FinishGraphBuffer(builder, wire::CreateGraphDirect(builder, blob_version, &nodes, unless_empty(graph.outputs),
                                                           unless_empty(graph.example_sizes)));
  const auto* bytes = reinterpret_cast<const std::byte*>(builder.GetBufferPointer());
  return {bytes, bytes + builder.GetSize()};
}

Result<Graph> read_blob(Bytes blob, const runtime::NamedData& named_data) {
  const auto* data = reinterpret_cast<const uint8_t*>(blob.data());
  TAPER_CHECK(reinterpret_cast<uintptr_t>(data) % alignof(uint32_t) == 0, invalid_program,
              "the CPU engine's blob is not aligned to 4 bytes");
  TAPER_CHECK(blob.size() < FLATBUFFERS_MAX_BUFFER_SIZE, invalid_program, "the CPU engine's blob is over 2 GB");
  TAPER_TRY(pte::check_flatbuffer_version("the CPU engine's blob", blob, wire::GraphIdentifier(), blob_version));
  flatbuffers::Verifier verifier(data, blob.size(), /*max_depth=*/4, /*max_tables=*/blob.size() / 4);
  TAPER_CHECK(wire::VerifyGraphBuffer(verifier), invalid_program, "the CPU engine's blob is damaged");
  const wire::Graph& stored = *wire::GetGraph(data);

  Graph graph{{}, items_of(stored.outputs()), items_of(stored.example_sizes())};
  graph.nodes.reserve(stored.nodes()->size());
  pte::CopyBudget budget(blob.size());
  for (const wire::Node* stored_node : *stored.nodes()) {
    const auto* strings = stored_node->strings();
    TAPER_TRY(budget.spend(stored_node->integers(), stored_node->inputs(),
                           strings != nullptr && strings->size() > 0 ? strings->Get(0) : nullptr));
    Result<Node> node = read_node(*stored_node, named_data);
    if (!node.ok()) return node.status().within({"CPU engine node ", graph.nodes.size()});
    graph.nodes.push_back(std::move(*node));
  }
  return graph;
}

}  // namespace taper::cpu
