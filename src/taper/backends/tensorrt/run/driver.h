#pragma once

namespace taper::backends::tensorrt {

/// Whether NVIDIA's driver loads. TensorRT's libraries do not fail cleanly without it.
bool has_driver();

}  // namespace taper::backends::tensorrt
