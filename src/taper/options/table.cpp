#include "taper/options/table.h"

#include <algorithm>

#include "taper/support/cores.h"

namespace taper::options {
namespace {

// Both are numbered as ExecuTorch numbers them. The first is in the order of session::ProfileLevel.
constexpr std::string_view profile_levels[] = {"off", "basic", "detailed", "optrace"};
constexpr std::string_view performance_modes[] = {
    "default",         "sustained_high_performance", "burst",        "high_performance", "power_saver",
    "low_power_saver", "high_power_saver",           "low_balanced", "balanced",         "extreme_power_saver"};

// clang-format off
constexpr Option rows[] = {
    {"output", &Options::output, Group::writing, "FILE",
     "Where to write the program. Default: the archive's path, ending in .pte; with --emit-c, nowhere.", "o"},
    {"emit_c", &Options::emit_c, Group::writing, "DIR",
     "Write C for firmware: the program, its kernels and its arena's exact size. The target cpu then means cortex-m."},
    {"list_passes", &Options::list_passes, Group::writing, "",
     "Print the target's passes in order, and compile nothing."},

    {"target", &Options::target, Group::compiling, "NAME",
     "What to compile for. `taper doctor` lists the targets."},
    {"skip_delegate_node_ids", &Options::skip_delegate_node_ids, Group::compiling, "NODE,...",
     "Keep these nodes out of the target's delegate. They are named as in the .pt2."},
    {"skip_delegate_node_ops", &Options::skip_delegate_node_ops, Group::compiling, "OP,...",
     "Keep these operators out of the target's delegate, such as aten.relu or aten.relu.default."},
    {"min_acc_module_size", &Options::min_acc_module_size, Group::compiling, "N",
     "Delegate only the partitions that have at least N nodes."},
    {"max_dynamic_size", &Options::max_dynamic_size, Group::compiling, "N",
     "The upper bound of each dynamic size that has none, on a target that needs one."},
    {"no_verify", &Options::no_verify, Group::compiling, "",
     "Do not check the program's outputs against the source graph."},
    {"artifacts", &Options::artifacts, Group::compiling, "DIR",
     "Also write each partition in its back end's own format."},
    {"report", &Options::report, Group::compiling, "FILE",
     "Write the operators, partitions, fallbacks and memory as JSON."},
    {"skip_passes", &Options::skip_passes, Group::compiling, "PASS,...",
     "Do not run these passes."},
    {"print_after", &Options::print_after, Group::compiling, "PASS,...",
     "Print the graph after each of these passes."},
    {"time_passes", &Options::time_passes, Group::compiling, "",
     "Print the time that each pass took."},

    {"neutron_compiler", &Options::neutron_compiler, Group::compiling, "PATH",
     "NXP's compiler, or `none` to stop at TFLite and write a program for the host. Default: the one on the PATH."},

    {"soc_model", &Options::soc_model, Group::compiling, "CHIP",
     "The Qualcomm chip that `--target qnn` compiles for, such as SM8650."},
    {"online_prepare", &Options::online_prepare, Group::compiling, "",
     "Store each Qualcomm partition as ONNX, which the device compiles when it loads the program."},
    {"htp_performance_mode", &Options::htp_performance_mode, Group::accelerating, "MODE",
     "How fast Qualcomm's NPU is clocked. Default: the mode that the program was compiled with, or burst.",
     {}, 0, 0, performance_modes},
    {"qnn_config", &Options::qnn_config, Group::accelerating, "FILE",
     "Take options from a JSON file that was written for ExecuTorch's QnnConfig. Flags and --config beat it."},

    {"quantize", &Options::quantize, Group::compiling, "SCHEME",
     "int8 or int16x8, which are calibrated; or dynamic-int8 or int4, for linear layers and embeddings."},
    {"calibration", &Options::calibration, Group::compiling, "DIR",
     "A folder with one .npy or .npz file for each sample. Default: the archive's sample inputs."},
    {"ranges", &Options::ranges, Group::compiling, "METHOD",
     "How calibration picks each activation's range: mse, min-max or percentile."},
    {"percentile", &Options::percentile, Group::compiling, "P",
     "With `--ranges percentile`, the percentage of values that each end of a range takes in.", {}, 50, 100},
    {"no_bias_correction", &Options::no_bias_correction, Group::compiling, "",
     "Do not make each bias cancel the mean error of its layer's rounded weights."},
    {"group_size", &Options::group_size, Group::compiling, "N",
     "How many int4 weights share a scale.", {}, 2},
    {"keep_float", &Options::keep_float, Group::compiling, "NAME,...",
     "Do not quantize these modules, operators or nodes, such as features.0 or aten.linear."},
    {"min_snr", &Options::min_snr, Group::compiling, "DB",
     "Keep the noisiest layers in float until each output has this signal-to-noise ratio.", {}, 1, 200},

    {"tosa_version", &Options::tosa_version, Group::compiling, "VERSION",
     "For tosa: 1.0, or the draft 1.1, whose shape operators let more nodes have dynamic sizes."},
    {"system_config", &Options::system_config, Group::compiling, "NAME",
     "For Ethos-U: a system configuration of Vela's. Default: ExecuTorch's for that NPU."},
    {"memory_mode", &Options::memory_mode, Group::compiling, "NAME",
     "For Ethos-U: a memory mode of Vela's, such as Shared_Sram. Default: ExecuTorch's for that NPU."},
    {"vela_config", &Options::vela_config, Group::compiling, "FILE",
     "For Ethos-U: the .ini file that defines those two. Default: the one that Vela ships."},
    {"vela_flags", &Options::vela_flags, Group::compiling, "FLAG",
     "For Ethos-U: one more argument for Vela, as in `--vela-flags=--optimise=Size`. Give it once for each."},
    {"max_sram", &Options::max_sram, Group::compiling, "BYTES",
     "For Ethos-U: choose Vela's settings so that the NPU needs no more SRAM than this, or fail."},
    {"max_flash", &Options::max_flash, Group::compiling, "BYTES",
     "For Ethos-U: the same for the flash that holds the weights and the commands."},

    {"fp16", &Options::fp16, Group::compiling, "",
     "For TensorRT: compute the products, and what follows them, in float16."},
    {"optimal_sizes", &Options::optimal_sizes, Group::compiling, "[NAME=]N,...",
     "For TensorRT: the dynamic sizes that engines are tuned for. Default: those of the sample inputs."},
    {"build_engines", &Options::build_engines, Group::compiling, "",
     "For TensorRT: run NVIDIA's builder now, and write a file for torch-tensorrt's ExecuTorch runtime."},
    {"tensorrt_on_cpu", &Options::tensorrt_on_cpu, Group::calling, "",
     "Run TensorRT's subnets on ONNX Runtime's CPU, as a stand-in for the GPU."},

    {"threads", &Options::threads, Group::computing, "N",
     "How many threads compute. Default: the cores that the process may use.", {}, 1, max_threads},
    {"inputs", &Options::inputs, Group::calling, "FILE",
     "A .npy file for each input, in order, or one .npz file with all of them. Default: a .pt2's sample inputs.",
     "input"},
    {"method", &Options::method, Group::calling, "NAME",
     "The method to call. Default: forward, or else the only one."},
    {"repeat", &Options::repeat, Group::calling, "N",
     "How many calls to make. Default: one for `run`, and a second's worth for `bench`."},
    {"data", &Options::data, Group::loading, "FILE",
     "A .ptd file with weights that a .pte keeps outside itself. Give it once for each file."},
    {"output_dir", &Options::output_dir, Group::saving, "DIR",
     "Write the outputs here, as output_0.npy and so on. Default: only print them."},

    {"samples", &Options::samples, Group::sampling, "DIR",
     "In place of --input, a folder with one .npy or .npz file for each call. They go to a device in one trip."},

    {"device", &Options::device, Group::placing, "WHERE",
     "Run on adb:SERIAL, on the only adb device (adb), or on ssh:[USER@]HOST[:PORT]. Default: here."},
    {"device_dir", &Options::device_dir, Group::device, "DIR",
     "Where Taper makes its folder on the device. Default: /data/local/tmp, or else ~/.cache."},
    {"device_launcher", &Options::device_launcher, Group::device, "WORD,...",
     "Start the runner through this command, such as taskset,f0."},
    {"device_libraries", &Options::device_libraries, Group::device, "DIR",
     "Push the vendor's libraries from this folder. Default: this machine's own, if the device is of its kind."},
    {"runner", &Options::runner, Group::device, "FILE",
     "The taper-runner to push. Default: the one that was built for the device's architecture."},
    {"adb_host", &Options::adb_host, Group::device, "HOST",
     "The machine whose adb server has the device."},
    {"ssh_config", &Options::ssh_config, Group::device, "FILE",
     "A configuration file for ssh, in place of ~/.ssh/config."},
    {"skip_push", &Options::skip_push, Group::device, "",
     "Push only the inputs, and fail if the device's copy of anything else is missing or stale."},
    {"compile_only", &Options::compile_only, Group::compiling, "",
     "Write the program as `compile` does, to -o FILE or beside the archive. Run nothing, and touch no device."},
    {"pre_gen_pte", &Options::pre_gen_pte, Group::compiling, "PATH",
     "Compile nothing, and use this program, or the one with the archive's name in this folder."},
    {"shared_buffer", &Options::shared_buffer, Group::accelerating, "",
     "Keep delegates' inputs and outputs in memory that the accelerator shares. An error where there is none."},
    {"profile_level", &Options::profile_level, Group::tracing, "LEVEL",
     "How much is timed. Default: detailed for `profile` and --etdump. Unless it is off, `run` prints a profile.",
     {}, 0, 0, profile_levels},
    {"profile_dir", &Options::profile_dir, Group::profiling, "DIR",
     "Keep the files of a vendor's own profiler here."},
    {"dump_intermediate_outputs", &Options::dump_intermediate_outputs, Group::probing, "",
     "Let `compare` and --debug-buffer see the values inside delegates on a device, and in a program for qnn or tensorrt."},

    {"json", &Options::json, Group::json, "",
     "Print JSON."},
    {"detailed", &Options::detailed, Group::showing, "",
     "List everything: each instruction and weight, each value, or each step."},

    {"strip_debug", &Options::strip_debug, Group::writing, "",
     "Leave out the debug data, by which `compare` and `profile` relate the program to its source."},
    {"debug_file", &Options::debug_file, Group::debugging, "FILE",
     "A file that holds the debug data in place of the program. `compile` writes it."},
    {"etdump", &Options::etdump, Group::dumping, "FILE",
     "An ETDump. `run` writes it; `compare` and `profile` read it in place of a local run."},
    {"debug_buffer", &Options::debug_buffer, Group::dumping, "FILE",
     "The file with an ETDump's intermediate outputs. Without it the dump has only times."},
    {"expected", &Options::expected, Group::comparing, "FILE",
     "A .npy file for each of PyTorch's own outputs, in order, or a .npz file with them, to compare as well."},
    {"blame", &Options::blame, Group::comparing, "",
     "After a divergence, compile again with the options given and bisect the rewrites for the pass at fault."},
    {"reproducer", &Options::reproducer, Group::comparing, "FILE",
     "Write the smallest graphs that show the rewrite which --blame finds, with their constants."},
    {"json_file", &Options::json_file, Group::comparing, "FILE",
     "Write every row, and what is unmatched, as JSON.", "json"},
    {"html", &Options::html, Group::viewing, "FILE",
     "Write one self-contained page with the graph, errors, times, memory plan and fallbacks."},
    {"trace", &Options::trace, Group::profiling, "FILE",
     "Write the last call as a trace that Perfetto opens."},
};
// clang-format on

std::string replaced(std::string_view text, char from, char to) {
  std::string result(text);
  std::replace(result.begin(), result.end(), from, to);
  return result;
}

}  // namespace

std::string Option::flag() const { return "--" + replaced(alias.size() > 1 ? alias : name, '_', '-'); }

Value Option::value_in(const Options& options) const {
  return std::visit([&](auto member) { return Value(options.*member); }, field);
}

std::span<const Option> table() { return rows; }

const Option* find_option(std::string_view spelling, Groups groups) {
  const std::string name = replaced(spelling, '-', '_');
  const Option* found = nullptr;
  for (const Option& option : rows) {
    if (name.empty() || (option.name != name && option.alias != name)) continue;
    if (found == nullptr || groups.has(option.group)) found = &option;
  }
  return found;
}

}  // namespace taper::options
