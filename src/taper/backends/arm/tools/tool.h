#pragma once

#include "taper/support/process.h"

namespace taper::backends::arm {

/// One of Arm's programs: on the PATH, or where `taper setup` put it.
class Tool {
 public:
  // Each throws an Error that says what to do if the program is missing.
  static Tool reference_model();
  static Tool shape_inference();
  static Tool vela();
  static Tool model_converter();
  static Tool vgf_dump();
  /// With the variables that put the emulation layer under it.
  static Tool scenario_runner();

  /// Runs it in `folder`. Only the time limit is an Error.
  ProcessResult attempt(const std::vector<std::string>& arguments, const std::string& folder) const;
  /// The same, but every failure is an Error.
  void run(const std::vector<std::string>& arguments, const std::string& folder) const;
  /// Throws an Error that says what the program did, and how to get one that works.
  [[noreturn]] void blame(const std::string& what) const;

 private:
  /// `packaged` is the native program's place in its Python package, or empty if the launcher is the program.
  Tool(std::string_view toolset, std::string_view program, std::string_view packaged);

  void require_version(std::string_view start) const;

  std::string_view toolset_;
  std::string path_;
  bool is_on_path_ = false;
  std::vector<std::pair<std::string, std::string>> environment_;
};

}  // namespace taper::backends::arm
