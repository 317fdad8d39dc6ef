#include "taper/cli/command.h"
#include "taper/cli/preview.h"
#include "taper/compiler/compiler.h"
#include "taper/formats/identify/identify.h"
#include "taper/formats/npy/npy.h"
#include "taper/session/describe.h"
#include "taper/support/error_context.h"

namespace taper::cli {
namespace {

std::string describe_arrays(const IdentifiedFile& file) {
  if (file.kind == FileKind::npy) return preview(npy::read(file.contents)) + '\n';
  std::string text;
  for (const auto& [name, tensor] : npy::read_npz(file.contents))
    text += fmt::format("{}: {}\n", name, preview(tensor));
  return text;
}

}  // namespace

void show_command(const Invocation& invocation) {
  const IdentifiedFile file = open_file(invocation.operands(1)[0], {FileKind::pt2, FileKind::pte, FileKind::bpte,
                                                                    FileKind::ptd, FileKind::npy, FileKind::npz});
  if (file.kind == FileKind::npy || file.kind == FileKind::npz) {
    invocation.options_without(options::Group::showing, "arrays");
    return print(within(file.path, [&] { return describe_arrays(file); }));
  }
  const bool detailed = invocation.options().detailed;
  if (file.kind == FileKind::pt2) return print(compiler::describe_archive(file.path, detailed));
  print(within(file.path, [&] { return session::describe(file.contents.bytes, detailed); }));
}

}  // namespace taper::cli
