#pragma once

#include "taper/backends/arm/lowering/builder.h"
#include "taper/partition/backend.h"

namespace taper::backends::arm {

/// A back end that writes each partition as TOSA, and makes its blob from that.
class FromTosa : public partition::Backend {
 public:
  explicit FromTosa(const tosa::Profile& profile) : profile_(profile) {}

  std::unique_ptr<partition::Lowering> start() const final;
  /// Refuses dynamic inputs, unless the profile has them.
  void admit(const ir::Graph& graph) const override;

 protected:
  /// The least graph there is. A tool that fails on it too is at fault itself.
  static std::vector<std::byte> trivial_file();

 private:
  class Lowering;

  /// Throws an Error if the target cannot run these operators of one node.
  virtual void require_runs(const tosa::Graph& /*operators*/) const {}
  virtual partition::DelegateBlob package(const tosa::Graph& graph, std::vector<std::byte> file) const = 0;

  tosa::Profile profile_;
};

}  // namespace taper::backends::arm
