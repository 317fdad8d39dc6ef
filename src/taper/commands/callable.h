#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "taper/options/options.h"
#include "taper/session/session.h"

namespace taper::commands {

/// A program that any number of threads call with tensors in memory, here or on `options.device`.
/// Calls of a program with no state overlap, and share its weights. Those of any other take turns.
class Callable {
 public:
  /// It is loaded when first needed, since a program for an accelerator may never run here. Messages call it `name`.
  Callable(SharedBytes program, std::string name, Options options);

  const SharedBytes& program() const { return program_; }
  const std::string& name() const { return name_; }
  const Options& options() const { return options_; }

  /// Does nothing for a device, where each call is a trip of its own.
  void load();
  /// The inputs are converted as `fit_inputs` does it.
  session::Results call(const std::string& method, std::vector<HostTensor> inputs);
  void reset_state();

 private:
  /// The mutex must be held.
  void load_here();
  session::Results call_on_device(const std::string& method, std::vector<HostTensor> inputs) const;

  const SharedBytes program_;
  const std::string name_;
  const Options options_;

  std::mutex mutex_;
  /// One for each call that has been under way at the same time.
  std::deque<session::Session> sessions_;
  std::vector<session::Session*> idle_;
};

}  // namespace taper::commands
