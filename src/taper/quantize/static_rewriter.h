#pragma once

#include "taper/quantize/calibration.h"
#include "taper/quantize/rebuilder.h"

namespace taper::quantize {

/// Puts quantize and dequantize nodes around each node that a plan runs in integers.
class StaticRewriter {
 public:
  StaticRewriter(Plan plan, const Calibration& calibration, const Settings& settings, Rebuilder& rebuilder);

  bool takes(const ir::Node& node) const { return plan_.runs_in_integers(node); }
  void rewrite(const ir::Node& node);

 private:
  const Grid& grid_of(ir::Value original) const { return grids_[plan_.group_of(original)]; }
  /// Adds the two nodes that put `value` on `grid`.
  ir::Value snapped(ir::Value value, const Grid& grid) const;
  /// `original` as `user` reads it.
  ir::Value operand(ir::Value original, const ir::Node& user);
  ir::Arguments layer_arguments(const ir::Node& node, const Layer& layer);

  Plan plan_;
  const Calibration& calibration_;
  const Settings& settings_;
  Rebuilder& rebuilder_;
  std::vector<Grid> grids_;
  /// Each original value on its own grid.
  std::unordered_map<ir::Value, ir::Value> snapped_;
};

}  // namespace taper::quantize
