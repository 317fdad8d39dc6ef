#pragma once

// Taper's own blob for TensorRT: an ONNX model and its optimisation profile.

#include <string>
#include <vector>

#include "taper/base/bytes.h"
#include "taper/base/dtype.h"
#include "taper/base/shape.h"

namespace taper::backends::tensorrt {

constexpr std::string_view subnet_backend_id = "TaperTensorRT";

/// The shapes that a dynamic input may have, and the one that the engine is tuned for. Sizes fit in int32.
struct Range {
  size_t input = 0;
  Shape min, best, max;
};
/// Static inputs have no entry.
using Profile = std::vector<Range>;

/// One of the three shapes of each input, as NVIDIA's tools take them: "input_0:1x3,input_2:8".
std::string shapes_text(const Profile& profile, Shape Range::*which);

/// A value inside the partition.
struct Probe {
  uint32_t debug_id = 0;
  DType dtype = DType::f32;
};

struct Subnet {
  /// The named data that holds the .onnx file.
  std::string model_key;
  Profile profile;
  /// If there are probes, a second model that gives them after its outputs. The first keeps its fusions.
  std::string probed_model_key;
  std::vector<Probe> probes;
};

std::vector<std::byte> write_subnet(const Subnet& subnet);
/// Throws an Error if the blob, which is untrusted, is damaged or too new.
Subnet read_subnet(Bytes blob);

}  // namespace taper::backends::tensorrt
