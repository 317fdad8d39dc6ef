// The extension `taper._native`: the commands, with Python's objects in place of words and files.

#include <nanobind/nanobind.h>

#include "python/conversions.h"
#include "taper/commands/callable.h"
#include "taper/commands/compile.h"
#include "taper/commands/inputs.h"
#include "taper/commands/inspection.h"
#include "taper/commands/signatures.h"
#include "taper/formats/identify/identify.h"
#include "taper/support/error_context.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"

namespace taper::python {
namespace {

using commands::Callable;
using commands::Invocation;
using options::Group;

constexpr commands::Usage load_usage = {"load",
                                        "FILE",
                                        {Group::computing, Group::calling, Group::loading, Group::placing,
                                         Group::device, Group::accelerating, Group::debugging}};
/// What it compiles is loaded too.
constexpr commands::Usage compile_usage = {
    "compile", "MODEL",
    commands::compile_usage.groups.with(Group::calling).with(Group::loading).with(Group::placing).with(Group::device)};

nb::object from_errors(const char* name) { return nb::module_::import_("taper._errors").attr(name); }

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* type, const Error& error) {
    PyErr_SetObject(from_errors(type).ptr(), to_str(error.what()).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const UsageError& error) {
    raise("UsageError", error);
  } catch (const MismatchError& error) {
    raise("MismatchError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

/// Does the work without the GIL. Its notes then become warnings.
void released(const std::function<void()>& work) {
  const commands::MessageLog log;
  {
    const nb::gil_scoped_release release;
    work();
  }
  for (const std::string& message : log.messages()) from_errors("warn")(to_str(message));
}

Invocation invocation_of(const commands::Usage& usage, const nb::dict& keywords) {
  return {usage, options::parse_keywords(to_keywords(keywords), usage.groups)};
}

void check_names(const nb::list& names) {
  options::Keywords keywords;
  for (const nb::handle name : names) keywords.emplace(nb::str(name).c_str(), std::nullopt);
  options::parse_keywords(keywords, {});
}

/// The options for a program that the caller goes on to call.
Options options_to_load(const Invocation& invocation) {
  for (const std::string_view name : {"inputs", "repeat"}) {
    if (invocation.names(name)) {
      options::misuse("{} does not apply to `{}`, which makes no call", options::find_option(name)->flag(),
                      invocation.command.name);
    }
  }
  return invocation.options();
}

nb::object to_python(std::unique_ptr<Callable> program) {
  return nb::cast(program.release(), nb::rv_policy::take_ownership);
}

nb::tuple compile(const nb::list& methods, const nb::dict& keywords) {
  const Invocation invocation = invocation_of(compile_usage, keywords);
  std::vector<compiler::MethodSource> sources;
  for (const nb::handle method : methods) sources.push_back({nb::str(method[0]).c_str(), from_bytes(method[1])});
  std::unique_ptr<Callable> program;
  std::optional<compiler::Report> report;
  released([&] {
    const Options options = options_to_load(invocation);
    commands::Compilation compilation = commands::compile(sources, options);
    report = std::move(compilation.report);
    program =
        std::make_unique<Callable>(compilation.program, options.output.empty() ? "program" : options.output, options);
  });
  nb::dict texts;
  if (report) {
    texts["report"] = to_str(to_json(*report));
    texts["summary"] = to_str(summary(*report));
  }
  if (program->options().list_passes) texts["passes"] = to_str(compiler::list_passes(program->options()));
  return nb::make_tuple(to_python(std::move(program)), texts);
}

nb::object load(const nb::bytes& name, nb::handle contents, const nb::dict& keywords, bool at_once) {
  const Invocation invocation = invocation_of(load_usage, keywords);
  const std::string path = from_bytes(name);
  std::optional<Bytes> given;
  if (!contents.is_none()) {
    const auto bytes = nb::cast<nb::bytes>(contents);
    given = bytes_of({bytes.c_str(), bytes.size()});
  }
  std::unique_ptr<Callable> program;
  released([&] {
    const Options options = options_to_load(invocation);
    // A bytes object is not aligned as a program must be.
    const SharedBytes file = given ? SharedBytes::copy_of(*given) : MappedFile::open(path);
    program =
        std::make_unique<Callable>(expect_file(file, path, {FileKind::pte, FileKind::bpte}).contents, path, options);
    if (at_once) program->load();
  });
  return to_python(std::move(program));
}

/// The keywords that would load the program again as it is loaded.
nb::dict keywords_of(const Callable& program) {
  nb::dict keywords;
  for (const options::Option& option : options::table()) {
    const options::Value value = option.value_in(program.options());
    // What that file gave is in the other options already.
    if (load_usage.groups.has(option.group) && value != option.value_in({}) && option.name != "qnn_config")
      keywords[to_str(option.name)] = from_value(value);
  }
  return keywords;
}

nb::tuple call(Callable& program, const char* method, const nb::list& inputs) {
  std::vector<HostTensor> tensors = to_tensors(inputs);
  session::Results results;
  released([&] { results = program.call(method, std::move(tensors)); });
  nb::list outputs, updated;
  for (const HostTensor& output : results.outputs) outputs.append(from_tensor(output));
  for (const session::UpdatedInput& input : results.updated_inputs) updated.append(from_tensor(input.value));
  return nb::make_tuple(outputs, updated);
}

template <const commands::Usage& usage, commands::Inspection (*command)(const Invocation&, bool)>
nb::dict inspect_with(const nb::list& operands, const Callable* program, nb::handle make_inputs,
                      const nb::dict& keywords) {
  Invocation invocation = invocation_of(usage, keywords);
  for (const nb::handle operand : operands) invocation.line.operands.push_back(from_bytes(operand));
  if (program != nullptr) invocation.program = program->program();
  nb::object arrays;  // They outlive their tensors.
  const auto ask_python = [&](const SharedBytes& file, const session::MethodInfo& method) {
    const nb::gil_scoped_acquire acquire;
    arrays = make_inputs(to_str(commands::signatures_json(file)), to_str(method.name));
    std::vector<std::vector<HostTensor>> calls;
    for (const nb::handle inputs : arrays) commands::fit_inputs(calls.emplace_back(to_tensors(inputs)), method);
    return calls;
  };
  if (!make_inputs.is_none()) invocation.make_inputs = ask_python;

  commands::Inspection inspection;
  released([&] {
    inspection = command(invocation, /*wants_page=*/true);
    for (const std::string& warning : inspection.warnings) commands::warn(warning);
  });
  nb::dict texts;
  texts["text"] = to_str(inspection.text);
  texts["json"] = to_str(inspection.json);
  texts["page"] = to_str(inspection.page);
  texts["mismatch"] = to_str(inspection.mismatch);
  return texts;
}

void define(nb::module_& module) {
  // A daemon thread may still hold a program when the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("__version__") = TAPER_VERSION;

  nb::class_<Callable>(module, "Program")
      .def("name", [](const Callable& self) { return to_bytes(self.name()); })
      .def("keywords", keywords_of)
      .def("signatures",
           [](const Callable& self) {
             return to_str(within(self.name(), [&] { return commands::signatures_json(self.program()); }));
           })
      .def("call", call)
      .def("reset_state", [](Callable& self) { released([&] { self.reset_state(); }); })
      .def("save",
           [](const Callable& self, const nb::bytes& path) {
             released([&, file = from_bytes(path)] { write_file(file, self.program().text()); });
           })
      .def("to_bytes", [](const Callable& self) { return to_bytes(self.program().text()); });

  module.def("check_names", check_names);
  module.def("compile", compile);
  module.def("load", load, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("compare", inspect_with<commands::compare_usage, commands::compare>, nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg());
  module.def("profile", inspect_with<commands::profile_usage, commands::profile>, nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg());
}

}  // namespace
}  // namespace taper::python

NB_MODULE(_native, module) { taper::python::define(module); }
