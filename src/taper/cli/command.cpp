#include "taper/cli/command.h"

#include <cstdio>
#include <vector>

#include "taper/commands/compile.h"
#include "taper/commands/inspection.h"
#include "taper/ops/reference.h"
#include "taper/options/reference.h"

namespace taper::cli {
namespace {

using commands::calling_with;
using options::Group;

void show(const commands::Inspection& inspection) {
  print(inspection.text);
  for (const std::string& warning : inspection.warnings) commands::warn(warning);
  if (!inspection.mismatch.empty()) throw MismatchError(inspection.mismatch);
}

void compare_command(const Invocation& invocation) { show(commands::compare(invocation)); }

void profile_command(const Invocation& invocation) { show(commands::profile(invocation)); }

void options_command(const Invocation& invocation) {
  invocation.operands(0);
  std::vector<options::CommandOptions> takers;
  for (const Command& command : all_commands()) takers.push_back({command.name, command.groups});
  print(invocation.options().json ? options::json_schema() : options::reference_page(takers));
}

void operators_command(const Invocation& invocation) {
  invocation.operands(0);
  print(invocation.options().json ? ops::reference_json() : ops::reference_page());
}

// clang-format off
constexpr Command table[] = {
    {commands::compile_usage,
     "Compile an archive, or several as named methods, into a .pte program.", compile_command},
    {{"run", "FILE", calling_with({Group::saving, Group::dumping, Group::sampling, Group::tracing, Group::probing})},
     "Run a .pte, the test cases of a .bpte, or a .pt2 compiled on the fly.", run_command},
    {{"bench", "FILE", calling_with({Group::json})},
     "Time whole calls of a .pte or a .pt2.", bench_command},
    {commands::compare_usage,
     "Compare every value of a program with its source, and name the first divergence.", compare_command},
    {commands::profile_usage,
     "Show the time of each operator and source module of a .pte or a .pt2.", profile_command},
    {{"show", "FILE", {Group::showing}},
     "Say what is in a .pt2, .pte, .bpte, .ptd, .npy or .npz file.", show_command},
    {{"doctor", "", {}},
     "Say which targets work on this machine.", doctor_command},
    {{"setup", "TARGET... | all", {}},
     "Install those targets' vendor tools, at pinned versions, into a per-user folder.", setup_command},
    {{"operators", "", {Group::json}},
     "List the supported operators.", operators_command},
    {{"options", "", {Group::json}},
     "Print the reference of all options, or with --json the schema of a configuration file.", options_command},
};
// clang-format on

}  // namespace

std::span<const Command> all_commands() { return table; }

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

}  // namespace taper::cli
