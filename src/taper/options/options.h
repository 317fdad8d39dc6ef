#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace taper {

/// Every setting of every command, with its default. To add one, add a field here and a row in table.cpp, which
/// describes it. Empty text means not given.
struct Options {
  // Compiling.
  std::string output;
  std::string target = "cpu";
  std::vector<std::string> skip_delegate_node_ids;
  std::vector<std::string> skip_delegate_node_ops;
  int64_t min_acc_module_size = 1;
  int64_t max_dynamic_size = 0;  ///< 0 means no bound.
  bool no_verify = false;
  std::string artifacts;
  std::string report;
  std::string emit_c;

  // Quantizing.
  std::string quantize;
  std::string calibration;
  std::string ranges = "mse";
  double percentile = 99.99;
  bool no_bias_correction = false;
  int64_t group_size = 32;
  std::vector<std::string> keep_float;
  double min_snr = 0;  ///< 0 means none.

  // Arm's targets.
  std::string tosa_version = "1.0";
  std::string system_config;
  std::string memory_mode;
  std::string vela_config;
  std::vector<std::string> vela_flags;
  int64_t max_sram = 0;   ///< 0 means no limit.
  int64_t max_flash = 0;  ///< 0 means no limit.

  // Passes.
  bool list_passes = false;
  std::vector<std::string> skip_passes;
  std::vector<std::string> print_after;
  bool time_passes = false;

  // Running.
  std::vector<std::string> inputs;
  std::string output_dir;
  std::string method;
  std::vector<std::string> data;
  int64_t threads = 0;  ///< 0 means as many as the process may use: see `thread_count`.
  int64_t repeat = 0;   ///< 0 means the command's own choice.

  // Devices.
  std::string device;
  std::string device_dir;
  std::vector<std::string> device_launcher;
  std::string device_libraries;
  std::string runner;
  std::string adb_host;
  std::string ssh_config;
  bool skip_push = false;
  bool compile_only = false;
  std::string pre_gen_pte;
  std::string samples;
  std::string profile_level;
  std::string profile_dir;
  bool dump_intermediate_outputs = false;
  bool shared_buffer = false;

  // NVIDIA.
  bool fp16 = false;
  std::vector<std::string> optimal_sizes;
  bool build_engines = false;
  bool tensorrt_on_cpu = false;

  // NXP.
  std::string neutron_compiler;

  // Qualcomm.
  std::string soc_model;
  bool online_prepare = false;
  std::string htp_performance_mode;
  std::string qnn_config;

  // Inspecting.
  bool strip_debug = false;
  std::string debug_file;
  std::string etdump;
  std::string debug_buffer;
  std::vector<std::string> expected;
  bool blame = false;
  std::string reproducer;
  std::string json_file;
  std::string html;
  std::string trace;

  // Printing.
  bool json = false;
  bool detailed = false;

  bool operator==(const Options&) const = default;
};

/// `options.threads`, or by default the cores that the process may use, given its affinity and its cgroup's quota.
int thread_count(const Options& options);

}  // namespace taper
