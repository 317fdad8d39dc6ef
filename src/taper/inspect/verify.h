#pragma once

#include "taper/formats/pt2/archive.h"
#include "taper/inspect/compare.h"

namespace taper::inspect {

struct Verification {
  /// What was checked and how it came out, such as "1 call against the source, SNR 118 dB". Empty if nothing was.
  std::string summary;
  /// What could not be checked, and what is odd without being a fault.
  std::vector<std::string> notes;
};

/// Runs a written program against the reference run of its source: on the samples, twice if it has state, and at a
/// smaller and a larger size if any is dynamic. Throws a MismatchError with the first divergence if it has a fault.
Verification verify(const ir::Method& source, const MethodDebug& debug, const pt2::SampleInputs& samples,
                    const SharedBytes& program, int threads);

}  // namespace taper::inspect
