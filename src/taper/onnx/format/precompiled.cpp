#include "taper/onnx/format/precompiled.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <vector>

#include "taper/onnx/format/fields.h"
#include "taper/support/error.h"

namespace taper::onnx {
namespace {

/// Each value of a field that holds a message or a string.
std::vector<std::string_view> values_of(std::string_view message, protozero::pbf_tag_type number) {
  std::vector<std::string_view> values;
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next(number);) {
    const protozero::data_view value = reader.get_view();
    values.emplace_back(value.data(), value.size());
  }
  return values;
}

}  // namespace

SharedBytes at_oldest_version(Bytes model) {
  // Of two values for one field, protobuf takes the last.
  std::string marked(text_of(model));
  protozero::pbf_writer(marked).add_int64(field::model_ir_version, ir_version);
  return SharedBytes::copy_of(bytes_of(marked));
}

Bytes context_binary_in(Bytes model) {
  const std::vector<std::string_view> name = {"ep_cache_context"};
  for (const std::string_view graph : values_of(text_of(model), field::model_graph)) {
    for (const std::string_view node : values_of(graph, field::graph_node)) {
      for (const std::string_view attribute : values_of(node, field::node_attribute)) {
        const std::vector<std::string_view> texts = values_of(attribute, field::as_string);
        if (!texts.empty() && values_of(attribute, field::attribute_name) == name) return bytes_of(texts.front());
      }
    }
  }
  refuse("the provider's model holds no compiled graph");
}

}  // namespace taper::onnx
