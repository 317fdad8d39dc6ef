#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "taper/device/trip.h"

namespace taper::device {

/// A program where the options want it: loaded in this process, or on `options.device`. Jobs mean the same on both.
class Deployment {
 public:
  /// `program` is a .pte or .bpte, which messages call `name`. A device is not touched until `perform`.
  Deployment(SharedBytes program, std::string name, Options options, Notes notes, bool fuses = true);

  /// The one that the options name.
  const session::MethodInfo& method() const;
  std::span<const session::TestCase> test_cases() const;

  /// On a device, each job is one trip, and starts from the program's initial state.
  runner::Outcome perform(const runner::Job& job);

 private:
  runner::Outcome perform_on_device(const runner::Job& job) const;
  runner::Outcome make_trip(const runner::Job& job) const;
  void keep_profiler_files() const;

  SharedBytes program_;
  std::string name_;
  Options options_;
  Notes notes_;
  bool fuses_;
  /// A vendor's profiler appends to old files and hides a full disk. So `options_` send it to this folder, and its
  /// files go from there to the user's, each whole.
  std::unique_ptr<TemporaryFolder> profiler_folder_;
  std::string profile_dir_;
  std::optional<runner::Worker> here_;
  // For a device, what the file says without being loaded.
  session::MethodInfo method_;
  std::vector<session::TestCase> test_cases_;
};

/// How the options want a program loaded.
session::SessionOptions session_options(const Options& options, bool fuses = true);

/// Throws a UsageError for an option that is about a device, if none is named.
void require_device_for_its_options(const Options& options);

/// The program that `options.pre_gen_pte` has for this archive: that file, or the one of its name in that folder.
std::string pre_generated_program(const std::string& archive, const Options& options);

}  // namespace taper::device
