#pragma once

// A built engine, as torch-tensorrt's ExecuTorch runtime reads it.

#include <string>
#include <vector>

#include "taper/base/bytes.h"

namespace taper::backends::tensorrt {

constexpr std::string_view engine_backend_id = "TensorRTBackend";

/// What built an engine, and so the only thing that loads it. Neither text needs escaping in JSON.
struct Maker {
  std::string flavour;  ///< "TensorRT" or "TensorRT-RTX"
  std::string version;
};

/// The form "TR01", which every version of that runtime reads. The engine's bindings have the names of the ONNX model.
std::vector<std::byte> write_engine_blob(Bytes engine, size_t inputs, size_t outputs, const Maker& maker);

/// What a blob, which is untrusted, records. torch-tensorrt's own blobs have no flavour.
Maker read_maker(Bytes blob);

}  // namespace taper::backends::tensorrt
