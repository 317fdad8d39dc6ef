#include <algorithm>

#include "fuzz/harness.h"
#include "fuzz/readers.h"
#include "taper/formats/pte/files.h"
#include "taper/formats/pte/framing.h"
#include "taper/formats/zip/reader.h"
#include "taper/inspect/dump.h"
#include "taper/inspect/page.h"
#include "taper/inspect/profile.h"
#include "taper/session/bundle.h"
#include "taper/session/describe.h"

namespace taper::fuzz {
namespace {

/// Any other back end would hand the file to a vendor's tool.
void require_own_back_ends(Bytes file) {
  constexpr std::string_view own[] = {"TaperCpuBackend", "XnnpackBackend", "TaperCortexMBackend",
                                      "TaperNeutronHostBackend"};
  if (pte::has_magic(file, pte::identifier_offset, "BP")) file = session::read_bundle(file).program;
  const pte::ProgramFile program = check(pte::ProgramFile::open(file));
  for (const pte::wire::Plan* plan : program.plans()) {
    for (const pte::wire::Delegate* delegate : pte::items(plan->delegates()))
      require(std::ranges::count(own, pte::text_of(delegate->id())) > 0, "it needs a vendor's tool");
  }
}

/// Dynamic sizes change from round to round.
std::vector<HostTensor> inputs_for(const session::MethodInfo& method, int round) {
  std::vector<HostTensor> inputs;
  for (const session::Port& port : method.inputs) {
    Shape shape = port.shape;
    if (port.dynamic && round == 1 && shape.rank() > 0 && shape[0] > 0) --shape[0];
    inputs.push_back(filled(port.dtype, shape, round));
  }
  return inputs;
}

void run(const SharedBytes& file, const std::vector<std::string>& data_files) {
  require_own_back_ends(file.bytes);
  session::Session session(
      file, "input",
      {.data_files = data_files, .fuses = file.bytes.size() % 3 != 0, .memory_limit = 2 << 20, .loop_limit = 20});
  for (const session::MethodInfo& method : session.methods()) {
    for (int round = 0; round < rounds; ++round) {
      attempt([&] {
        const std::vector<HostTensor> inputs = inputs_for(method, round);
        inspect::Trace trace;
        const session::Results results = round == 0 ? inspect::trace_call(session, method, inputs, true, trace)
                                                    : session.call_borrowed(inputs, method.name);
        for (const HostTensor& output : results.outputs) touch(output.bytes());
      });
    }
  }
  session.reset_state();
  for (const session::TestCase& test : session.test_cases()) session.call(test.inputs, test.method);
}

SharedBytes aligned_entry(const SharedBytes& files, std::string_view name) {
  return SharedBytes::copy_of(zip::Reader(files).read(name).bytes);
}

}  // namespace

void run_program(const SharedBytes& program) { run(program, {}); }

void inspect_and_run(const SharedBytes& program) {
  // These take longer than the run, so not every input gets them.
  if (std::hash<std::string_view>()(program.text()) % 4 == 0) {
    attempt([&] { session::describe(program.bytes, /*detailed=*/true); });
    attempt([&] { inspect::to_html("input", inspect::read_compiled(program, ""), nullptr, nullptr); });
  }
  run(program, {});
}

void run_with_data_file(const SharedBytes& files) {
  const SharedBytes data = aligned_entry(files, "files/main.ptd");
  attempt([&] { session::describe(data.bytes, /*detailed=*/true); });
  run(aligned_entry(files, "files/model.pte"), {MemoryFile(data.bytes).path()});
}

void read_etdump(const SharedBytes& files) {
  const SharedBytes buffer = aligned_entry(files, "files/buffer.bin");
  const std::vector<etdump::Run> runs = etdump::read(aligned_entry(files, "files/main.etdp"), &buffer);
  const inspect::Compiled compiled = inspect::read_compiled(aligned_entry(files, "files/model.pte"), "");
  const std::vector<inspect::Trace> traces = inspect::from_etdump(runs, compiled.method);
  attempt([&] {
    inspect::Profiler profiler(compiled);
    for (const inspect::Trace& trace : traces) profiler.add(trace);
    inspect::to_text(profiler.finish(1), /*detailed=*/true);
    inspect::to_perfetto(traces.back(), compiled);
  });
  inspect::trace_subject(traces, compiled)->call({}, [](uint32_t /*id*/, const StridedView& view) {
    HostTensor::copy_of(view);
  });
}

}  // namespace taper::fuzz
