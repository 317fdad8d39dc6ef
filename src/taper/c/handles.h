#pragma once

// What the C interface's handles point to. Failures throw.

#include <deque>
#include <optional>
#include <vector>

#include "taper/c/taper.h"
#include "taper/session/session.h"

/// All that a run needs is made at load, so that runs allocate nothing.
struct taper_method {
 public:
  taper_method(taper_session& owner, const taper::session::MethodInfo& info);

  const std::vector<taper_port>& input_ports() const { return input_ports_; }
  const std::vector<taper_port>& output_ports() const { return output_ports_; }

  /// Unbinds the input, and gives the place for its new tensor.
  std::optional<taper::HostTensor>& unbound_input(size_t index);
  void run();
  const taper_tensor* output(size_t index) const;
  const taper_tensor* updated_input(size_t index) const;

 private:
  void require_results() const;

  taper_session& owner_;
  const taper::session::MethodInfo& info_;
  std::vector<taper_port> input_ports_, output_ports_;
  std::vector<std::optional<taper::HostTensor>> bound_;
  std::vector<taper::HostTensor> arguments_;
  std::vector<taper_tensor> outputs_;
  std::vector<std::optional<taper_tensor>> updated_inputs_;
};

struct taper_session {
  explicit taper_session(taper::session::Session loaded);

  taper::session::Session session;
  /// In the order of `session.methods()`.
  std::deque<taper_method> methods;
  /// Both are null unless the last run succeeded.
  const taper_method* last_run = nullptr;
  const taper::session::Results* results = nullptr;

  void forget_results();
};
