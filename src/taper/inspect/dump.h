#pragma once

// Traces as ETDump files, which ExecuTorch's runtime writes and its Inspector reads.

#include "taper/formats/etdump/etdump.h"
#include "taper/inspect/measure/trace.h"
#include "taper/inspect/subject.h"

namespace taper::inspect {

etdump::Run to_etdump(const Trace& trace, const session::MethodInfo& method);

/// One trace for each call in the dump. Refuses a dump of another program.
std::vector<Trace> from_etdump(std::span<const etdump::Run> runs, const session::MethodInfo& method);

/// Replays recorded calls. `compiled` must outlive the result.
std::unique_ptr<Subject> trace_subject(std::vector<Trace> traces, const Compiled& compiled);

}  // namespace taper::inspect
