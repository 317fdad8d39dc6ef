#pragma once

#include "taper/backends/tensorrt/format/engine_blob.h"
#include "taper/backends/tensorrt/format/subnet.h"
#include "taper/support/shared_bytes.h"

namespace taper::backends::tensorrt {

struct Engine {
  SharedBytes plan;
  Maker maker;
};

/// Runs NVIDIA's builder in a child process, through its Python bindings.
class Builder {
 public:
  /// Takes the interpreter that `$TAPER_TENSORRT_PYTHON` names, or `python3` if that has standard TensorRT, or else the
  /// TensorRT-RTX that `taper setup` installed.
  Builder();

  /// Throws NodesRefused if the model is at fault, and any other Error if the builder is.
  Engine build(Bytes model, const Profile& profile, size_t inputs, size_t outputs);

 private:
  void require_working();

  std::string python_;
  bool is_working_ = false;
};

}  // namespace taper::backends::tensorrt
