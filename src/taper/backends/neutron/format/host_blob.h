#pragma once

#include "taper/backends/neutron/format/tflite.h"

namespace taper::backends::neutron {

/// Not NXP's id, so that no board takes such a file for a compiled one.
constexpr std::string_view host_backend_id = "TaperNeutronHostBackend";

/// What one TFLite operator is to the graph, for the inspector.
struct Provenance {
  /// A value of the graph that the operator's result holds. Axis `i` of the result is its axis `order[i]`.
  struct Value {
    uint32_t id;
    tflite::Sizes order;
  };

  std::vector<uint32_t> nodes;
  std::vector<Value> values;
};

struct TracedModel {
  tflite::Model model;
  /// One for each operator.
  std::vector<Provenance> provenance;
};

std::vector<std::byte> write_host_blob(Bytes tflite_file, std::span<const Provenance> provenance);
/// Throws an Error if the blob is damaged or too new. Constants point into it.
TracedModel read_host_blob(Bytes blob);

}  // namespace taper::backends::neutron
