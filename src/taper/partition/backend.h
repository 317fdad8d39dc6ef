#pragma once

#include <memory>
#include <string>
#include <vector>

#include "taper/ir/graph.h"
#include "taper/support/host_tensor.h"

namespace taper::partition {

/// A weight that a blob refers to by key. The file stores it once, however many blobs do.
struct NamedWeight {
  std::string key;  ///< From `content_key`.
  HostTensor tensor;
};

/// One partition, compiled.
struct DelegateBlob {
  /// The id by which a runtime finds the run half, such as "XnnpackBackend".
  std::string backend_id;
  std::vector<std::byte> bytes;
  std::vector<NamedWeight> weights;
  /// Sizes that each call passes as Ints, between the inputs and the outputs. Only Taper's own delegates take any.
  ir::Dims size_arguments;
  std::vector<std::pair<std::string, std::string>> compile_specs;
  /// What `--artifacts` writes: an extension such as ".tosa", and the contents. Empty means `bytes`, as ".bin".
  std::vector<std::pair<std::string, std::vector<std::byte>>> artifacts;
};

/// Builds one partition's blob.
///
/// A back end has no separate test of what it supports. The partitioner asks by calling `add` on a Lowering that it
/// then drops, so `add` must accept operands that it has not seen, and leave heavy work on weights to `finish`.
class Lowering {
 public:
  virtual ~Lowering() = default;

  /// Lowers the node, or throws an Error that says why not. Every argument is either used or refused.
  /// Constants are operands like any other. The node may be a draft, whose results have no uses yet.
  virtual void add(const ir::Node& node) = 0;

  /// Called after `add` has taken every node of `partition`, in order. The partition's inputs are all used and none is
  /// a constant; its outputs are all different and all computed by its nodes.
  virtual DelegateBlob finish(const ir::Graph& partition) = 0;
};

/// The compile half of a back end.
class Backend {
 public:
  virtual ~Backend() = default;

  /// What the report calls it, such as "xnnpack".
  virtual std::string_view name() const = 0;
  virtual std::unique_ptr<Lowering> start() const = 0;
};

}  // namespace taper::partition
