#include <algorithm>

#include "fuzz/harness.h"
#include "fuzz/readers.h"
#include "taper/formats/pte/files.h"
#include "taper/formats/pte/framing.h"
#include "taper/inspect/page.h"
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

}  // namespace taper::fuzz
