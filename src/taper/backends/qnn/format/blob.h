#pragma once

#include <string>
#include <vector>

#include "taper/backends/qnn/format/chips.h"
#include "taper/base/bytes.h"
#include "taper/base/dtype.h"
#include "taper/base/shape.h"

namespace taper::backends::qnn {

inline constexpr std::string_view backend_id = "TaperQnn";

/// A value of the partition that the probed model gives as an output.
struct Probe {
  uint32_t debug_id = 0;
  /// The delegate's own outputs come first.
  uint32_t output = 0;
  DType dtype = DType::f32;
  Shape shape;
};

/// Each model is named data under its `content_key`. It is ONNX: one that wraps a context binary, or with
/// `--online-prepare` the partition itself.
struct Blob {
  const Chip* chip = nullptr;
  /// The defaults for running it.
  std::string performance_mode;
  bool shared_buffer = false;
  std::string model_key;
  /// With `--dump-intermediate-outputs`, a second model, so that the one that ships keeps all its fusions.
  std::string probed_model_key;
  /// In the order that they are computed.
  std::vector<Probe> probes;
};

std::vector<std::byte> write_blob(const Blob& blob);
/// Throws an Error if the bytes are damaged, or of a newer format.
Blob read_blob(Bytes bytes);

}  // namespace taper::backends::qnn
