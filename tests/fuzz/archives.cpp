#include "fuzz/harness.h"
#include "fuzz/mutate.h"
#include "fuzz/readers.h"
#include "taper/compiler/compiler.h"
#include "taper/formats/identify/identify.h"
#include "taper/formats/npy/npy.h"
#include "taper/formats/pt2/archive.h"
#include "taper/formats/pt2/saved_tensors.h"
#include "taper/formats/zip/reader.h"

namespace taper::fuzz {

void read_zip(const SharedBytes& file) {
  attempt([&] {
    const zip::Reader zip(file);
    for (const zip::Entry& entry : zip.entries()) touch(zip.read(entry).bytes);
  });
  const pt2::Archive archive(file, "input");
  for (const std::string& name : archive.tensor_names()) attempt([&] { touch(archive.tensor(name).bytes()); });
  for (const HostTensor& sample : archive.sample_inputs().tensors) touch(sample.bytes());
}

void read_pickle(const SharedBytes& pickle) {
  const std::string storage(96, '\1');
  const std::string file = zip_of({{"data.pkl", std::string(pickle.text())}, {"data/0", storage}, {"data/1", storage}});
  for (const HostTensor& tensor : pt2::read_saved_tensors(SharedBytes::copy_of(bytes_of(file)))) touch(tensor.bytes());
}

void read_arrays(const SharedBytes& file) {
  if (expect_file(file, "input", {FileKind::npy, FileKind::npz}).kind == FileKind::npy)
    return touch(npy::read(file).bytes());
  for (const npy::NamedArray& array : npy::in_order(npy::read_npz(file), {"x", "y"})) touch(array.tensor.bytes());
}

void compile_archive(const SharedBytes& file) {
  constexpr const char* targets[] = {"cpu", "portable", "xnnpack"};
  const MemoryFile archive(file.bytes);
  const size_t choice = file.bytes.size();
  if (choice % 16 == 0) compiler::describe_archive(archive.path(), /*detailed=*/true);

  Options options;
  options.target = targets[choice % std::size(targets)];
  options.threads = 1;
  // Verifying doubles the time, and it runs a loop up to the full limit.
  options.no_verify = choice % 4 != 0 || file.text().find("higher_order") != std::string_view::npos;
  MemorySink program;
  compiler::compile({{{.path = archive.path()}}}, options, program);
  run_program(program.contents());
}

}  // namespace taper::fuzz
