#include <algorithm>
#include <filesystem>

#include "taper/backends/arm/compile/backends.h"
#include "taper/backends/arm/compile/from_tosa.h"
#include "taper/backends/arm/compile/npu_limits.h"
#include "taper/backends/arm/compile/vela.h"
#include "taper/backends/arm/ethos_u/stream.h"
#include "taper/backends/arm/tosa/naming.h"
#include "taper/ir/walk.h"
#include "taper/ops/core/quantization.h"
#include "taper/options/settings.h"
#include "taper/partition/quantized_node.h"
#include "taper/support/shared_bytes.h"

namespace taper::backends::arm {
namespace {

using Flags = std::vector<std::string>;
using partition::Figure;

/// The defaults are ExecuTorch's, for which its example firmware is built.
struct Family {
  std::string_view prefix, title, system_config, memory_mode;
  bool has_u55_limits;
};

constexpr Family families[] = {
    {"ethos-u55", "Ethos-U55", "Ethos_U55_High_End_Embedded", "Shared_Sram", true},
    {"ethos-u65", "Ethos-U65", "Ethos_U65_High_End", "Dedicated_Sram_384KB", true},
    {"ethos-u85", "Ethos-U85", "Ethos_U85_SYS_DRAM_Mid", "Sram_Only", false},
};

tosa::Profile profile_of(const Family& family) {
  constexpr int64_t longest_axis = 65536;
  tosa::Profile profile{.name = family.title, .floats = false, .dynamic_sizes = false};
  profile.int16_tables = !family.has_u55_limits;
  if (family.has_u55_limits) profile.longest_merged_axis = longest_axis;
  return profile;
}

Flags with(Flags flags, const Flags& more) {
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

Flags flags_for(const Options& options, const Family& family) {
  for (const std::string& flag : options.vela_flags) {
    for (const char* own : {"--accelerator-config", "--config", "--system-config", "--memory-mode", "--output-"}) {
      if (flag.starts_with(own)) options::misuse("--vela-flags: Taper sets {} itself, from its own options", flag);
    }
  }
  const std::string& file = options.vela_config;
  require(file.empty() || std::filesystem::is_regular_file(file), "--vela-config: there is no file {}", file);
  const auto or_else = [](std::string_view given, std::string_view usual) { return given.empty() ? usual : given; };
  return with(
      options.vela_flags,
      {"--accelerator-config=" + options.target,
       "--config=" + (file.empty() ? "Arm/vela.ini" : std::filesystem::absolute(file).string()), "--output-format=raw",
       fmt::format("--system-config={}", or_else(options.system_config, family.system_config)),
       fmt::format("--memory-mode={}", or_else(options.memory_mode, family.memory_mode))});
}

int64_t figure_of(const partition::DelegateBlob& blob, std::string_view key) {
  return static_cast<int64_t>(std::ranges::find(blob.figures, key, &Figure::key)->value);
}

bool is_over(int64_t bytes, int64_t limit) { return limit > 0 && bytes > limit; }

class EthosUBackend final : public FromTosa {
 public:
  EthosUBackend(const Options& options, const Family& family)
      : FromTosa(profile_of(family)), options_(options), family_(family), flags_(flags_for(options, family)) {}

  std::string_view name() const override { return "ethos-u"; }

  void admit(const ir::Graph& graph) const override {
    FromTosa::admit(graph);
    require(!options_.quantize.empty() || partition::is_quantized(graph),
            "an {} runs only integers, and the model is in float; add --quantize int8 --calibration DIR",
            family_.title);
  }

  void review(std::span<const partition::DelegateBlob> blobs) const override {
    int64_t sram = 0, flash = 0;
    for (const partition::DelegateBlob& blob : blobs) {
      sram = std::max(sram, figure_of(blob, "sram_bytes"));
      flash += figure_of(blob, "flash_bytes");
    }
    require(!is_over(sram, options_.max_sram),
            "--max-sram is {} bytes, and with Vela's smallest schedule the NPU needs {}, which is {} more; use smaller "
            "inputs, or a --memory-mode that keeps activations in DRAM",
            options_.max_sram, sram, sram - options_.max_sram);
    require(!is_over(flash, options_.max_flash),
            "--max-flash is {} bytes, and the weights and commands take {}, which is {} more; use a smaller model, or "
            "prune it, since zeros compress",
            options_.max_flash, flash, flash - options_.max_flash);
  }

 private:
  void require_runs(const tosa::Graph& operators) const override {
    if (family_.has_u55_limits) require_u55_runs(operators);
  }

  partition::DelegateBlob package(const tosa::Graph& graph, std::vector<std::byte> file) const override {
    const VelaOutput output = fitted(file);
    // They bind by position, and Vela drops what it finds unused.
    if (output.inputs != graph.inputs.size() || output.outputs != graph.outputs.size())
      throw partition::NodesRefused("Vela drops one of its inputs or outputs");
    partition::DelegateBlob blob{
        .backend_id = std::string(ethos_u::backend_id),
        .bytes = output.blob,
        .compile_specs = {{"tosa_spec",
                           family_.has_u55_limits ? "TOSA-1.0+INT+int16+int4+u55" : "TOSA-1.0+INT+int16+int4+cf"},
                          {"compile_flags", join(output.flags, " ")},
                          {"output_format", "vela"},
                          {"target", options_.target}},
        .artifacts = {{".bin", output.blob}, {".tosa", file}},
        .figures = {{"cycles", output.cycles, "cycles"},
                    {"milliseconds", output.milliseconds, "ms"},
                    {"sram_bytes", static_cast<double>(output.sram_bytes), "of SRAM", Figure::Total::largest},
                    {"flash_bytes", static_cast<double>(output.flash_bytes), "of flash"}}};
    if (output.dram_bytes > 0)
      blob.figures.push_back({"dram_bytes", static_cast<double>(output.dram_bytes), "of DRAM"});
    if (output.flags != flags_)
      blob.notes.push_back("to fit, Vela ran with " + join(std::span(output.flags).subspan(flags_.size()), " "));
    if (options_.strip_debug || !options_.debug_file.empty()) return blob;
    const SharedBytes source = SharedBytes::copy_of(file);
    blob.weights = {{source_key_of(blob.bytes), {DType::u8, {std::ssize(file)}, source.bytes.data(), source.storage}}};
    blob.notes.emplace_back("the file also holds the TOSA that a host runs; for firmware, --strip-debug leaves it out");
    return blob;
  }

  /// The fastest schedule within the limits, or else the nearest to them.
  VelaOutput fitted(Bytes file) const {
    VelaOutput best = compiled(file, flags_);
    const std::string budget = fmt::format("--arena-cache-size={}", options_.max_sram);
    for (const Flags& more : {Flags{budget}, Flags{budget, "--optimise=Size"}}) {
      if (!is_over(best.sram_bytes, options_.max_sram)) break;
      if (VelaOutput next = compiled(file, with(flags_, more)); next.sram_bytes < best.sram_bytes)
        best = std::move(next);
    }
    // The U85's fast weight format is larger, and buffers and cascades repeat commands.
    for (const char* flag : {"--disable-fwd", "--disable-buffering", "--disable-cascading"}) {
      if (!is_over(best.flash_bytes, options_.max_flash)) break;
      VelaOutput next = compiled(file, with(best.flags, {flag}));
      if (next.flash_bytes < best.flash_bytes && !is_over(next.sram_bytes, options_.max_sram)) best = std::move(next);
    }
    return best;
  }

  VelaOutput compiled(Bytes file, const Flags& flags) const {
    if (!vela_) vela_ = Tool::vela();
    try {
      return run_vela(*vela_, file, flags);
    } catch (const partition::NodesRefused&) {
      if (!std::exchange(is_proven_, true)) require_working(flags);
      throw;
    }
  }

  void require_working(const Flags& flags) const {
    try {
      run_vela(*vela_, trivial_file(), flags);
    } catch (const partition::NodesRefused& refusal) {
      vela_->blame(
          fmt::format("fails on every graph with {}: {}\nCheck those settings", join(flags, " "), refusal.what()));
    }
  }

  Options options_;
  Family family_;
  Flags flags_;
  // Vela is looked for, and tried on a trivial graph, only once and only if need be.
  mutable std::optional<Tool> vela_;
  mutable bool is_proven_ = false;
};

}  // namespace

std::shared_ptr<const partition::Backend> ethos_u_backend(const Options& options) {
  const Family* family =
      std::ranges::find_if(families, [&](const Family& each) { return options.target.starts_with(each.prefix); });
  require(family != std::end(families), "{} is no Ethos-U", options.target);
  return std::make_shared<EthosUBackend>(options, *family);
}

}  // namespace taper::backends::arm
