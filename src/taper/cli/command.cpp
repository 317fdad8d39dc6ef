#include "taper/cli/command.h"

#include <cstdio>
#include <vector>

#include "taper/ops/reference.h"
#include "taper/options/reference.h"
#include "taper/support/text.h"

namespace taper::cli {
namespace {

using options::Group;

void options_command(const Invocation& invocation) {
  invocation.operands(0);
  std::vector<options::CommandOptions> takers;
  for (const Command& command : commands()) takers.push_back({command.name, command.groups});
  print(invocation.options().json ? options::json_schema() : options::reference_page(takers));
}

void operators_command(const Invocation& invocation) {
  invocation.operands(0);
  print(invocation.options().json ? ops::reference_json() : ops::reference_page());
}

/// The groups of a command that calls a program, with its own.
constexpr options::Groups calling_with(std::initializer_list<Group> own) {
  options::Groups groups = {Group::compiling, Group::computing, Group::calling,     Group::loading,
                            Group::placing,   Group::device,    Group::accelerating};
  for (const Group group : own) groups = groups.with(group);
  return groups;
}

// clang-format off
constexpr Command table[] = {
    {"compile", "MODEL.pt2 | NAME=MODEL.pt2...", "Compile an archive, or several as named methods, into a .pte program.",
     {Group::writing, Group::compiling, Group::computing, Group::debugging, Group::accelerating, Group::tracing,
      Group::probing}, compile_command},
    {"run", "FILE", "Run a .pte, the test cases of a .bpte, or a .pt2 compiled on the fly.",
     calling_with({Group::saving, Group::dumping, Group::sampling, Group::tracing, Group::probing}), run_command},
    {"bench", "FILE", "Time whole calls of a .pte or a .pt2.",
     calling_with({Group::json}), bench_command},
    {"compare", "MODEL.pt2 [MODEL.pte]", "Compare every value of a program with its source, and name the first divergence.",
     calling_with({Group::showing, Group::debugging, Group::dumping, Group::comparing, Group::viewing, Group::sampling,
                   Group::probing}), compare_command},
    {"profile", "FILE", "Show the time of each operator and source module of a .pte or a .pt2.",
     calling_with({Group::json, Group::showing, Group::debugging, Group::dumping, Group::profiling, Group::viewing,
                   Group::tracing}), profile_command},
    {"show", "FILE", "Say what is in a .pt2, .pte, .bpte, .ptd, .npy or .npz file.",
     {Group::showing}, show_command},
    {"doctor", "", "Say which targets work on this machine.",
     {}, doctor_command},
    {"setup", "TARGET... | all", "Install those targets' vendor tools, at pinned versions, into a per-user folder.",
     {}, setup_command},
    {"operators", "", "List the supported operators.",
     {Group::json}, operators_command},
    {"options", "", "Print the reference of all options, or with --json the schema of a configuration file.",
     {Group::json}, options_command},
};
// clang-format on

Options resolve(const options::CommandLine& line, options::Groups groups, const std::string& work) {
  const options::Resolved resolved = options::resolve(line, groups, work);
  for (const std::string& text : line.notes) note(text);
  if (!resolved.unused_keys.empty()) {
    note(fmt::format("{} does not use these keys of {}: {}", work, line.config_path, join(resolved.unused_keys)));
  }
  if (!resolved.options.debug_buffer.empty() && resolved.options.etdump.empty())
    options::misuse("--debug-buffer needs --etdump");
  return resolved.options;
}

}  // namespace

std::span<const Command> commands() { return table; }

std::span<const std::string> Invocation::operands(size_t count) const {
  if (line.operands.size() < count) options::misuse("`{}` needs {}", command.name, command.operands);
  if (line.operands.size() > count) {
    options::misuse("`{}` takes {}, so '{}' is one too many{}", command.name, counted(count, "file"),
                    line.operands[count],
                    command.groups.has(Group::calling) ? "; each input needs its own --input" : "");
  }
  return line.operands;
}

Options Invocation::options() const { return resolve(line, command.groups, fmt::format("`{}`", command.name)); }

Options Invocation::options_with(Group group) const {
  return resolve(line, command.groups.with(group), fmt::format("`{}`", command.name));
}

Options Invocation::options_without(Group group, std::string_view file) const {
  return resolve(line, command.groups.without(group), fmt::format("`{}` of {}", command.name, file));
}

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void note(std::string_view text) { std::fputs(fmt::format("taper: note: {}\n", text).c_str(), stderr); }

void warn(std::string_view text) { std::fputs(fmt::format("taper: warning: {}\n", text).c_str(), stderr); }

}  // namespace taper::cli
