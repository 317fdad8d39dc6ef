#pragma once

#include <map>
#include <set>
#include <tuple>

#include "taper/quantize/rebuilder.h"
#include "taper/quantize/settings.h"
#include "taper/quantize/weights.h"

namespace taper::quantize {

/// Rewrites the layers that need no calibration: embeddings in every scheme, and linear layers in dynamic-int8 and
/// int4. It rounds each weight once, however many layers and graphs use it.
class WeightRewriter {
 public:
  WeightRewriter(const ir::Graph& graph, const Settings& settings);

  bool takes(const ir::Node& node) const;
  /// Why --quantize int4 gives this weight 8 bits; empty if it does not.
  std::string_view reason_for_int8(ir::Value weight) const;
  void rewrite(const ir::Node& node, Rebuilder& rebuilder);

 private:
  bool is_int4(ir::Value weight) const { return settings_.scheme == Scheme::int4 && reason_for_int8(weight).empty(); }
  const GroupedWeight& rounded_weight(ir::Value weight);

  const Settings& settings_;
  /// The elements of the tables that a linear layer reads too.
  std::set<const void*> tied_;
  /// By the float elements' address and shape, since tied weights are different values.
  std::map<std::tuple<const void*, int64_t, int64_t>, GroupedWeight> weights_;
};

/// Adds the node that dequantizes an int8 weight, with one scale for each index along `axis` or one for all.
ir::Value dequantized_weight(const HostTensor& integers, const HostTensor& scales, std::optional<int64_t> axis);

}  // namespace taper::quantize
