#include "taper/cli/inspection.h"

#include "taper/cli/compile.h"
#include "taper/inspect/dump.h"
#include "taper/support/error_context.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"

namespace taper::cli {

std::vector<inspect::Trace> read_dump(const Options& options, const session::MethodInfo& method) {
  const SharedBytes file = MappedFile::open(options.etdump);
  std::optional<SharedBytes> buffer;
  if (!options.debug_buffer.empty()) buffer = MappedFile::open(options.debug_buffer);
  return within(options.etdump,
                [&] { return inspect::from_etdump(etdump::read(file, buffer ? &*buffer : nullptr), method); });
}

session::Results call_and_dump(session::Session& session, std::span<const HostTensor> inputs, const Options& options) {
  const session::MethodInfo& method = session.method(options.method);
  OutputFile file(options.etdump);
  std::optional<OutputFile> buffer;
  if (!options.debug_buffer.empty()) buffer.emplace(options.debug_buffer);

  std::vector<etdump::Run> runs;
  inspect::Trace trace;
  const session::Results* results = nullptr;
  do {
    results = &inspect::trace_call(session, method, inputs, buffer.has_value(), trace);
    runs.push_back(inspect::to_etdump(trace, method));
  } while (std::ssize(runs) < options.repeat);

  MemorySink unused;
  etdump::write(runs, file, buffer ? static_cast<Sink&>(*buffer) : unused);
  if (buffer) buffer->commit();
  file.commit();
  return *results;
}

void require_distinct(std::span<const std::string> written, std::span<const std::string> read) {
  for (size_t i = 0; i < written.size(); ++i) {
    for (const std::string& other : written.first(i)) {
      if (same_file(written[i], other)) options::misuse("two of the files to write are both {}", other);
    }
    for (const std::string& other : read) {
      if (same_file(written[i], other))
        options::misuse("writing {} would destroy a file that the command reads", other);
    }
  }
}

}  // namespace taper::cli
