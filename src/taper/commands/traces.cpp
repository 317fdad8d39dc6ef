#include "taper/commands/traces.h"

#include "taper/inspect/dump.h"
#include "taper/support/error_context.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"

namespace taper::commands {

std::vector<inspect::Trace> read_dump(const Options& options, const session::MethodInfo& method) {
  const SharedBytes file = MappedFile::open(options.etdump);
  std::optional<SharedBytes> buffer;
  if (!options.debug_buffer.empty()) buffer = MappedFile::open(options.debug_buffer);
  return within(options.etdump,
                [&] { return inspect::from_etdump(etdump::read(file, buffer ? &*buffer : nullptr), method); });
}

void write_dump(std::span<const inspect::Trace> traces, const session::MethodInfo& method, const Options& options) {
  OutputFile file(options.etdump);
  std::optional<OutputFile> buffer;
  if (!options.debug_buffer.empty()) buffer.emplace(options.debug_buffer);

  std::vector<etdump::Run> runs;
  for (const inspect::Trace& trace : traces) runs.push_back(inspect::to_etdump(trace, method));
  MemorySink unused;
  etdump::write(runs, file, buffer ? static_cast<Sink&>(*buffer) : unused);
  if (buffer) buffer->commit();
  file.commit();
}

inspect::Profile profile_of(std::span<const inspect::Trace> traces, const inspect::Compiled& compiled,
                            double peak_gflops) {
  inspect::Profiler profiler(compiled);
  for (const inspect::Trace& trace : traces) profiler.add(trace);
  return profiler.finish(peak_gflops);
}

}  // namespace taper::commands
