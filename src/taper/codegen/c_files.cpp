#include "taper/codegen/c_files.h"

#include <algorithm>
#include <filesystem>

#include "taper/codegen/c_text.h"
#include "taper/formats/pte/files.h"
#include "taper/support/error.h"
#include "taper/support/output_files.h"
#include "taper/support/text.h"

namespace taper::codegen {
namespace {

namespace wire = pte::wire;

constexpr std::string_view banner = "/* Written by `taper compile --emit-c`. Do not edit. */\n";

std::string upper_case(std::string text) {
  for (char& letter : text) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return text;
}

/// As TAPER_KERNEL_FAMILY names it: "aten::add.out" is "aten_add_out", and "aten::copy_" is "aten_copy__".
std::string symbol_of(std::string kernel) {
  if (kernel.find('.') == std::string::npos) kernel += '.';
  return with_underscores(kernel.erase(kernel.find(':'), 1));
}

class Writer {
 public:
  Writer(Bytes program, const Footprint& footprint, const std::string& prefix)
      : program_(program),
        file_(check(pte::ProgramFile::open(program))),
        footprint_(footprint),
        prefix_(prefix),
        macro_(upper_case(prefix)) {}

  std::string header() const {
    return fmt::format(R"({banner}#ifndef {macro}_PTE_H
#define {macro}_PTE_H

#include <stdint.h>

#define {macro}_PTE_BYTES {size}

{memory}{methods}
#ifdef __cplusplus
extern "C" {{
#endif

extern const unsigned char {prefix}_pte[{macro}_PTE_BYTES];
/* For taper_firmware_load, of "taper/firmware/firmware.h". */
extern const struct taper_firmware_model {prefix}_model;

#ifdef __cplusplus
}}
#endif

#endif
)",
                       fmt::arg("banner", banner), fmt::arg("macro", macro_), fmt::arg("prefix", prefix_),
                       fmt::arg("size", program_.size()), fmt::arg("memory", memory_macros()),
                       fmt::arg("methods", method_macros()));
  }

  std::string array() const {
    constexpr size_t bytes_per_line = 16;
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = fmt::format(
        "{}#include <stdalign.h>\n\n#include \"{}_pte.h\"\n\nalignas({}) const unsigned char {}_pte[{}_PTE_BYTES] = {{",
        banner, prefix_, buffer_alignment, prefix_, macro_);
    for (size_t i = 0; i < program_.size(); ++i) {
      const auto byte = std::to_integer<unsigned>(program_[i]);
      if (i % bytes_per_line == 0) text += "\n ";
      text += {' ', '0', 'x', digits[byte / 16], digits[byte % 16], ','};
    }
    return text + "\n};\n";
  }

  std::string registry() const {
    std::vector<std::string> kernels;
    std::ranges::transform(footprint_.kernels, std::back_inserter(kernels), symbol_of);
    return fmt::format(
        R"({0}#include "{1}_pte.h"
#include "taper/firmware/firmware.h"

/* The linker keeps only the kernels and the back ends that are named here. */
{2}{3}{4}
const struct taper_firmware_model {1}_model = {{{1}_pte, sizeof {1}_pte, kernels, cortex_m_kernels, backends}};
)",
        banner, prefix_, list("taper_kernel", "kernels", "taper_kernel_", kernels),
        list("taper_cortex_m_kernel", "cortex_m_kernels", "taper_cortex_m_", footprint_.cortex_m_kernels),
        list("taper_firmware_backend", "backends", "taper_backend_", footprint_.backends));
  }

 private:
  static std::string list(std::string_view type, std::string_view name, std::string_view start,
                          std::span<const std::string> symbols) {
    std::string declarations, items;
    for (const std::string& symbol : symbols) {
      declarations += fmt::format("extern const struct {} {}{};\n", type, start, symbol);
      items += fmt::format("    &{}{},\n", start, symbol);
    }
    return fmt::format("\n{}static const struct {}* const {}[] = {{\n{}    NULL,\n}};\n", declarations, type, name,
                       items);
  }

  std::string arena_macro(uint64_t bytes) const {
    if (footprint_.neutron_contexts == 0) return fmt::format("#define {}_ARENA_BYTES {}\n", macro_, bytes);
    return fmt::format("#define {0}_ARENA_BYTES ({1} + {2} * ((TAPER_NEUTRON_CONTEXT_BYTES + {3} - 1) / {3} * {3}))\n",
                       macro_, bytes, footprint_.neutron_contexts, buffer_alignment);
  }

  std::string memory_macros() const {
    std::string text = "/* The exact size of the arena, for the runtime of the release that wrote this file. */\n";
    if (footprint_.neutron_contexts > 0)
      text += "/* Define TAPER_NEUTRON_CONTEXT_BYTES as what neutronGetModelContextSize() gives in your SDK. */\n";
    text += fmt::format("#if UINTPTR_MAX == UINT32_MAX\n{}#else /* For tests on a 64-bit host. */\n{}#endif\n",
                        arena_macro(footprint_.arena_bytes), arena_macro(footprint_.host_arena_bytes));
    if (std::ranges::count(footprint_.backends, "ethos_u") > 0) {
      text += fmt::format("\n/* For taper_firmware_set_ethos_u_memory. */\n#define {}_ETHOS_U_SCRATCH_BYTES {}\n",
                          macro_, footprint_.ethos_u_scratch_bytes);
    }
    return text;
  }

  /// The outputs start with the inputs that the model updates, which have no ports.
  static std::string tensor_macros(const std::string& start, const wire::Plan& plan, std::span<const int32_t> slots,
                                   const pte::Tables<wire::Port>& ports) {
    std::string text;
    const int64_t unnamed = std::ssize(slots) - ports.size();
    for (int64_t i = 0, number = 0; i < std::ssize(slots); ++i) {
      const wire::Tensor* tensor = plan.values()->Get(slots[i])->value_as_Tensor();
      if (tensor == nullptr) continue;
      const auto type = check(pte::StoredType::read(tensor->dtype(), tensor->sizes(), tensor->dim_order()));
      const std::string name = i < unnamed ? "an updated input" : commented(pte::text_of(ports[i - unnamed]->name()));
      text += fmt::format("#define {}_{}_BYTES {} /* {}{}{}{}{} */\n", start, number++, type.bytes, name,
                          name.empty() ? "" : ": ", tensor->dynamism() == wire::Dynamism::Static ? "" : "up to ",
                          type.dtype, type.shape);
    }
    return text;
  }

  std::string method_macros() const {
    std::string text;
    for (uint32_t index = 0; index < file_.plans().size(); ++index) {
      const wire::Plan& plan = *file_.plans()[index];
      const wire::Signature& signature = *file_.signature(plan);
      const std::string start = file_.plans().size() > 1 ? fmt::format("{}_METHOD_{}", macro_, index) : macro_;
      text += fmt::format(
          "\n/* The method {}. */\n{}{}", commented(pte::text_of(plan.name())),
          tensor_macros(start + "_INPUT", plan, pte::span_of(plan.inputs()), pte::items(signature.inputs())),
          tensor_macros(start + "_OUTPUT", plan, pte::span_of(plan.outputs()), pte::items(signature.outputs())));
    }
    return text;
  }

  Bytes program_;
  pte::ProgramFile file_;
  const Footprint& footprint_;
  std::string prefix_, macro_;
};

}  // namespace

std::vector<std::string> write_c_files(Bytes program, const Footprint& footprint, const std::string& namesake,
                                       const std::string& folder) {
  const std::string prefix = prefix_for(namesake);
  const Writer writer(program, footprint, prefix);
  const std::pair<std::string_view, std::string> texts[] = {
      {"_pte.h", writer.header()}, {"_pte.c", writer.array()}, {"_registry.c", writer.registry()}};
  make_folder(folder);
  std::vector<std::string> paths;
  OutputFiles files;
  for (const auto& [ending, text] : texts) {
    paths.push_back(std::filesystem::path(folder) / (prefix + std::string(ending)));
    files.add(paths.back()).write_text(text);
  }
  files.commit();
  return paths;
}

}  // namespace taper::codegen
