#include "taper/onnx/host/precompile.h"

namespace taper::onnx {

void precompile(Bytes model, const Placement& placement, const std::string& path) {
  namespace entries = abi::compiling;
  const Library& library = Library::get();
  const abi::Table table = library[abi::compile_table]();
  const auto call = [&](auto entry, auto... arguments) { library.check(entry.in(table)(arguments...)); };

  const Owned<abi::Options> options = make_options(placement);
  abi::Compilation* compilation = nullptr;
  call(entries::create, library.environment(), options.get(), &compilation);
  const Owned<abi::Compilation> owner(compilation, entries::release.in(table));
  call(entries::set_input, compilation, model.data(), model.size());
  call(entries::set_output, compilation, path.c_str());
  call(entries::set_embedding, compilation, true);
  call(entries::set_flags, compilation, entries::must_compile_a_node);
  call(entries::set_optimization, compilation, abi::optimize_nothing);
  call(entries::run, library.environment(), compilation);
}

}  // namespace taper::onnx
