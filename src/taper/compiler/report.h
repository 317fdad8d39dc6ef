#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "taper/partition/backend.h"
#include "taper/quantize/summary.h"

namespace taper::compiler {

/// What compiling did.
struct Report {
  struct Partition {
    std::string method;
    std::string backend;
    /// The names of the source nodes that it covers.
    std::vector<std::string> nodes;
    size_t inputs = 0;
    size_t outputs = 0;
    std::vector<partition::Figure> figures;
    /// For each later read of its results, in the program's order, the output that serves it.
    std::vector<size_t> replacement_map;
  };

  /// A node that the chosen target did not take.
  struct Fallback {
    std::string method;
    std::string node;
    std::string op;
    std::string reason;
    std::string source;
  };

  /// What `--emit-c` wrote.
  struct Firmware {
    /// The paths of the header and the two sources.
    std::vector<std::string> files;
    std::vector<std::string> kernels, backends;
    uint64_t program_bytes = 0;
    /// The tensors' share of `arena_bytes`.
    uint64_t planned_bytes = 0;
  };

  std::string target;
  size_t source_nodes = 0;
  /// After the passes and before partitioning.
  std::map<std::string, size_t> operators;
  /// One for each method, with `--quantize`.
  std::vector<quantize::Summary> quantization;
  std::vector<Partition> partitions;
  std::vector<Fallback> fallbacks;
  /// What the back ends have to say.
  std::vector<std::string> notes;
  uint64_t weights_bytes = 0;
  /// The planned memory. With `firmware`, all that the runtime takes on a 32-bit machine.
  uint64_t arena_bytes = 0;
  std::optional<Firmware> firmware;
  /// What running the program showed, for each method that was run.
  std::vector<std::string> verified;
  double seconds = 0;
  std::vector<std::string> warnings;
};

/// A few lines for a person.
std::string summary(const Report& report);
/// What `--report` writes.
std::string to_json(const Report& report);

}  // namespace taper::compiler
