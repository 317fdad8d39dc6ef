#pragma once

#include <string>
#include <vector>

#include "taper/inspect/gap/gap.h"
#include "taper/ir/provenance.h"
#include "taper/support/json_writer.h"

namespace taper::inspect {

/// A program's values against its source's.
struct Comparison {
  /// One output of a source node, over all the calls.
  struct Row {
    ir::SourceNode source;
    uint32_t output = 0;
    /// Against the reference run of the whole source.
    Gap accumulated;
    /// Against the reference fed the very inputs that the program had at this point.
    Gap own;
    /// The largest relative `own` error that is not a fault.
    double allowed = 0;
    bool diverges = false;
    /// What is wrong that the gaps cannot show, such as a shape.
    std::string problem;
    /// The other source nodes whose work is part of `own`, because the program shows no value between.
    std::vector<std::string> fused;
    bool is_model_output = false;
    /// Seen only with the engine's fusion off.
    bool probed = false;
  };

  /// An output of a source node that the program has no counterpart for.
  struct Unmatched {
    ir::SourceNode source;
    uint32_t output = 0;
    std::string reason;
  };

  /// Both in source order.
  std::vector<Row> rows;
  std::vector<Unmatched> unmatched;
  /// How looking inside changed the program's outputs, or empty if it did not.
  std::string probing_effect;

  /// Null if no row diverges.
  const Row* first_divergence() const;
};

/// Where a diverging row is and how far off, in a few lines.
std::string describe_divergence(const Comparison::Row& row);
/// A table of the rows and a list of what is unmatched, of which only the most telling unless `detailed`.
std::string to_text(const Comparison& comparison, bool detailed);
/// Adds the members `rows`, `unmatched`, `first_divergence` and `probing_changed_outputs` to an open object.
void write_members(const Comparison& comparison, JsonWriter& json);

}  // namespace taper::inspect
