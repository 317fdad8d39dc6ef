#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace taper {
class JsonWriter;
}

namespace taper::quantize {

struct OutputNoise {
  size_t output = 0;
  double snr_db = 0;
};

/// What quantizing one method did.
struct Summary {
  /// A layer that --min-snr kept in float.
  struct Kept {
    std::string node, op, source;
    /// What that costs: the bytes that it adds, and its share of all the layers' multiply-adds.
    int64_t added_bytes = 0;
    double work_share = 0;
    /// Of the worst output, with this layer and those before it kept.
    double snr_db = 0;
  };

  std::string method, scheme;
  /// Convolutions, linear layers and embeddings.
  size_t layers = 0, quantized_layers = 0;
  uint64_t bytes_before = 0, bytes_after = 0;
  size_t calibration_samples = 0;
  /// How many samples `outputs` is over. If none, `unmeasured` says why.
  size_t measured_samples = 0;
  std::string unmeasured;
  std::vector<OutputNoise> outputs;
  std::vector<Kept> kept;
  std::vector<std::string> warnings;
};

/// Lines of the compiler's summary.
std::string to_text(const Summary& summary);
/// One object of the compiler's report.
void write_json(const Summary& summary, JsonWriter& json);

}  // namespace taper::quantize
