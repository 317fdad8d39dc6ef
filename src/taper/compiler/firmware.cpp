#include "taper/compiler/firmware.h"

#include "taper/codegen/c_files.h"
#include "taper/support/error_context.h"
#include "taper/support/text.h"

namespace taper::compiler {

Options adapted_to_firmware(Options options) {
  if (options.emit_c.empty()) return options;
  if (options.neutron_compiler == "none")
    throw UsageError("--emit-c is for a board, and --neutron-compiler none gives a program that runs only on a host");
  // The tuned engine needs a heap and threads.
  if (options.target == "cpu") options.target = "cortex-m";
  options.strip_debug |= options.debug_file.empty();
  return options;
}

void emit_c(Bytes program, std::span<const MethodSource> sources, const Options& options, Report& report) {
  const codegen::Footprint footprint = within("--emit-c", [&] { return codegen::footprint_of(program); });
  const std::string& namesake = options.output.empty() ? sources.front().path : options.output;
  report.firmware = {.files = codegen::write_c_files(program, footprint, namesake, options.emit_c),
                     .kernels = footprint.kernels,
                     .backends = footprint.backends,
                     .program_bytes = program.size(),
                     .planned_bytes = report.arena_bytes};
  for (const std::string& name : footprint.cortex_m_kernels) report.firmware->kernels.push_back("cortex_m::" + name);
  report.arena_bytes = footprint.arena_bytes;
  if (footprint.neutron_contexts > 0) {
    report.notes.push_back(
        fmt::format("the arena also needs {} of NXP's driver, whose size the generated header asks for",
                    counted(footprint.neutron_contexts, "context")));
  }
}

}  // namespace taper::compiler
