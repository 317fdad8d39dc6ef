#include "taper/c/handles.h"

#include <algorithm>

#include "taper/c/usage.h"
#include "taper/support/text.h"

namespace taper::c {
namespace {

std::vector<taper_port> ports_for(const std::vector<session::Port>& ports) {
  std::vector<taper_port> described;
  for (const session::Port& port : ports) {
    described.push_back({port.name.c_str(), port.type.c_str(), static_cast<taper_dtype>(port.dtype), port.dynamic,
                         port.shape.span().size(), port.shape.begin()});
  }
  return described;
}

taper_tensor tensor_for(const HostTensor& tensor) {
  return {static_cast<taper_dtype>(tensor.dtype()), tensor.shape().span().size(), tensor.shape().begin(), tensor.data(),
          tensor.bytes().size()};
}

bool overlap(Bytes a, Bytes b) {
  constexpr std::less<> before;
  return before(a.data(), b.data() + b.size()) && before(b.data(), a.data() + a.size());
}

bool is_among(const HostTensor& input, const session::Results& results) {
  const auto holds = [&](const HostTensor& result) { return overlap(input.bytes(), result.bytes()); };
  return std::ranges::any_of(results.outputs, holds) ||
         std::ranges::any_of(results.updated_inputs, holds, &session::UpdatedInput::value);
}

void expect_index(size_t index, size_t count, std::string_view what, std::string_view method) {
  expect(index < count, "there is no {} {}: method '{}' has {}", what, index, method, count);
}

}  // namespace
}  // namespace taper::c

using namespace taper;  // NOLINT(google-build-using-namespace)

taper_method::taper_method(taper_session& owner, const session::MethodInfo& info)
    : owner_(owner),
      info_(info),
      input_ports_(c::ports_for(info.inputs)),
      output_ports_(c::ports_for(info.outputs)),
      bound_(info.inputs.size()),
      arguments_(info.inputs.size()),
      outputs_(info.outputs.size()),
      updated_inputs_(info.inputs.size()) {}

std::optional<HostTensor>& taper_method::unbound_input(size_t index) {
  c::expect_index(index, bound_.size(), "input", info_.name);
  return bound_[index] = std::nullopt;
}

void taper_method::run() {
  for (size_t index = 0; index < bound_.size(); ++index) {
    const std::optional<HostTensor>& input = bound_[index];
    c::expect(input, "input {} ('{}') of method '{}' is not bound", index, info_.inputs[index].name, info_.name);
    // This run would write over a result of the last one while it is still reading it.
    const bool is_result = owner_.results != nullptr && c::is_among(*input, *owner_.results);
    arguments_[index] = is_result ? HostTensor::copy_of(input->view()) : *input;
  }
  owner_.forget_results();
  const session::Results& results = owner_.session.call_borrowed(arguments_, info_.name);
  std::ranges::transform(results.outputs, outputs_.begin(), c::tensor_for);
  for (const auto& [index, value] : results.updated_inputs) updated_inputs_[index] = c::tensor_for(value);
  owner_.last_run = this;
  owner_.results = &results;
}

void taper_method::require_results() const {
  c::expect(owner_.last_run == this,
            "method '{}' has no results: they last from a successful run until the next run "
            "or reset of its session",
            info_.name);
}

const taper_tensor* taper_method::output(size_t index) const {
  c::expect_index(index, outputs_.size(), "output", info_.name);
  require_results();
  return &outputs_[index];
}

const taper_tensor* taper_method::updated_input(size_t index) const {
  c::expect_index(index, updated_inputs_.size(), "input", info_.name);
  require_results();
  const std::optional<taper_tensor>& value = updated_inputs_[index];
  return value ? &*value : nullptr;
}

taper_session::taper_session(session::Session loaded) : session(std::move(loaded)) {
  for (const session::MethodInfo& info : session.methods()) methods.emplace_back(*this, info);
}

void taper_session::forget_results() {
  last_run = nullptr;
  results = nullptr;
}
