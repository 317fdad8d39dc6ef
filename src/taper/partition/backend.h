#pragma once

#include <memory>
#include <string>
#include <vector>

#include "taper/ir/graph.h"
#include "taper/support/error.h"
#include "taper/support/host_tensor.h"
#include "taper/support/shared_bytes.h"

namespace taper::partition {

/// A weight that a blob refers to by key. The file stores it once, however many blobs do.
struct NamedWeight {
  std::string key;  ///< From `content_key`.
  HostTensor tensor;
};

/// A number that a vendor's tool gave for a partition, such as its estimated cycles.
struct Figure {
  /// How the partitions' numbers make the program's.
  enum class Total : uint8_t { sum, largest };

  std::string key;  ///< In the report: "sram_bytes".
  double value = 0;
  /// What follows the number in the summary: "cycles". After a key that ends in "_bytes" it follows the unit.
  std::string label;
  Total total = Total::sum;
};

/// One partition, compiled.
struct DelegateBlob {
  /// The id by which a runtime finds the run half, such as "XnnpackBackend".
  std::string backend_id;
  std::vector<std::byte> bytes;
  std::vector<NamedWeight> weights;
  /// Sizes that each call passes as Ints, between the inputs and the outputs. Only Taper's own delegates take any.
  ir::Dims size_arguments;
  /// Unless 0, each call passes a uint8 tensor of this size just before the outputs. It is planned like any other.
  int64_t workspace_bytes = 0;
  std::vector<std::pair<std::string, std::string>> compile_specs;
  /// What `--artifacts` writes: an extension such as ".tosa", and the contents. Empty means `bytes`, as ".bin".
  std::vector<std::pair<std::string, std::vector<std::byte>>> artifacts;
  std::vector<Figure> figures;
  /// Lines for the summary and the report. One that several partitions have is shown once.
  std::vector<std::string> notes;

  /// Adds the bytes to `weights`, and gives their key.
  std::string attach(const SharedBytes& data);
  void add_artifact(std::string extension, Bytes contents);
};

/// What `Lowering::finish` throws when a vendor's tool refuses a partition, or crashes on it. The nodes at fault stay
/// on the CPU with this reason, and the rest is partitioned again. Any other Error ends the compile, as it should when
/// the tool is missing, hangs or fails on every input.
class NodesRefused : public Error {
 public:
  explicit NodesRefused(const std::string& reason, std::vector<uint32_t> ids = {})
      : Error(reason), node_ids(std::move(ids)) {}

  /// If the tool names none, they are found by compiling parts of the partition.
  std::vector<uint32_t> node_ids;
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
  /// Sees a method before it is partitioned, and throws an Error if it is of no use to try.
  virtual void admit(const ir::Graph& /*graph*/) const {}
  /// Sees all its partitions of one method, which may be none, and throws an Error if they cannot go together.
  virtual void review(std::span<const DelegateBlob> /*blobs*/) const {}
};

}  // namespace taper::partition
