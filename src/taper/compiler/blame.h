#pragma once

#include "taper/compiler/compiler.h"
#include "taper/formats/pt2/archive.h"
#include "taper/inspect/compare.h"

namespace taper::compiler {

/// Which part of compiling brings a fault in.
struct Blame {
  enum class Culprit : uint8_t {
    nothing,   ///< A program compiled now has no fault.
    back_end,  ///< The graph is right after every rewrite.
    rewrite,
  };

  Culprit culprit = Culprit::nothing;
  size_t rewrite_count = 0;

  // The rest is about the first rewrite after which the graph is wrong.
  Rewrite rewrite;
  /// Counted from 1.
  size_t number = 0;
  /// Only the nodes that it removed, and only those that it added, as the text of two graphs that should be equal.
  std::string graphs;
  /// The same with every element of their constants, so that each parses back.
  std::string reproducer;
};

/// Compiles the archive again and again, stopping after some of the rewrites, and bisects for the first whose graph
/// diverges from `source`, its import, on the plain kernels.
Blame blame(const ir::Method& source, const pt2::Archive& archive, const inspect::Calls& calls, Options options,
            const std::vector<passes::Pass>& extra_passes = {});

/// A few lines for a person, with the two graphs.
std::string summary(const Blame& blame);

}  // namespace taper::compiler
