#include "taper/commands/callable.h"

#include "taper/commands/inputs.h"
#include "taper/commands/messages.h"
#include "taper/device/deployment.h"

namespace taper::commands {

using session::Results;
using session::Session;

Callable::Callable(SharedBytes program, std::string name, Options options)
    : program_(std::move(program)), name_(std::move(name)), options_(std::move(options)) {
  device::require_device_for_its_options(options_);
}

void Callable::load() {
  const std::lock_guard lock(mutex_);
  if (options_.device.empty()) load_here();
}

Results Callable::call(const std::string& method, std::vector<HostTensor> inputs) {
  if (!options_.device.empty()) return call_on_device(method, std::move(inputs));
  std::unique_lock lock(mutex_);
  load_here();
  Session& first = sessions_.front();
  fit_inputs(inputs, first.method(method));
  if (!first.is_stateless()) return first.call(inputs, method);

  if (idle_.empty()) idle_.push_back(&sessions_.emplace_back(first.clone()));
  const auto give_back = [this](Session* session) {
    const std::lock_guard relock(mutex_);
    idle_.push_back(session);
  };
  const std::unique_ptr<Session, decltype(give_back)> borrowed(idle_.back(), give_back);
  idle_.pop_back();
  lock.unlock();
  return borrowed->call(inputs, method);
}

void Callable::reset_state() {
  const std::lock_guard lock(mutex_);
  if (!sessions_.empty() && !sessions_.front().is_stateless()) sessions_.front().reset_state();
}

void Callable::load_here() {
  if (!sessions_.empty()) return;
  idle_.push_back(&sessions_.emplace_back(program_, name_, device::session_options(options_)));
  for (const std::string& stand_in : sessions_.front().stand_ins()) note(stand_in);
}

Results Callable::call_on_device(const std::string& method, std::vector<HostTensor> inputs) const {
  Options options = options_;
  options.method = method;
  device::Deployment deployment(program_, name_, options, note);
  fit_inputs(inputs, deployment.method());
  return deployment.perform({.calls = {{method, std::move(inputs)}}}).results.at(0);
}

}  // namespace taper::commands
