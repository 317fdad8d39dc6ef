#include "taper/inspect/page.h"

#include "taper/support/text.h"

namespace taper::inspect {
namespace {

constexpr std::string_view page =
#include "taper/inspect/page.inc"
    ;
constexpr std::string_view data_mark = "{{data}}";

void write_graph(const MethodDebug& debug, JsonWriter& json) {
  std::vector<int32_t> partitions(debug.sources.size(), -2);
  for (const auto& [id, node] : debug.nodes) {
    for (const uint32_t source : node.covers) partitions[source] = std::max(partitions[source], node.partition);
  }
  json.member("target", debug.target).key("partitions").array(debug.partitions).key("nodes").begin_array();
  for (const MethodDebug::Source& source : debug.sources) {
    json.begin_object()
        .member("name", source.node.name)
        .member("op", source.node.op)
        .member("module", source.node.module);
    json.member("line", source.node.line).member("fallback", source.fallback).key("reads").array(source.reads);
    // -1 is the plain kernels. A node that compiling removed has none.
    if (partitions[source.node.index] >= -1) json.member("partition", partitions[source.node.index]);
    json.end();
  }
  json.end();
}

void write_memory(const Compiled& compiled, JsonWriter& json) {
  json.member("arena_bytes", compiled.method.arena_bytes).member("instructions", compiled.method.instructions.size());
  json.key("allocations").begin_array();
  for (const auto& [offset, bytes, first, last, type] : compiled.allocations) {
    json.begin_object().member("offset", offset).member("bytes", bytes).member("first", first).member("last", last);
    json.member("type", type).end();
  }
  json.end();
}

/// With no '<' in it, nothing that a model is named can end the script element that holds the data.
std::string embedded(std::string_view json) {
  std::string text;
  bool is_indent = false;
  for (const char letter : json) {
    is_indent = letter == '\n' || (is_indent && letter == ' ');
    if (letter == '<') {
      text += "\\u003c";
    } else if (!is_indent) {
      text += letter;
    }
  }
  return text;
}

}  // namespace

std::string to_html(std::string_view title, const Compiled& compiled, const Comparison* comparison,
                    const Profile* profile) {
  JsonWriter json;
  write_graph(compiled.debug, json.begin_object().member("title", title));
  write_memory(compiled, json);
  if (comparison != nullptr) {
    write_members(*comparison, json.key("comparison").begin_object());
    json.end();
  }
  if (profile != nullptr) {
    write_members(*profile, json.key("profile").begin_object());
    json.end();
  }
  const size_t mark = page.find(data_mark);
  return fmt::format("{}{}{}", page.substr(0, mark), embedded(json.end().text()), page.substr(mark + data_mark.size()));
}

}  // namespace taper::inspect
