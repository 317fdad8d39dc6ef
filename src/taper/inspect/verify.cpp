#include "taper/inspect/verify.h"

#include <algorithm>
#include <cmath>

#include "taper/inspect/judge.h"
#include "taper/inspect/other_sizes.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::inspect {
namespace {

/// A user should hear of outputs that are further off than these, even with no fault behind it.
constexpr double notable_rounding = 1e-3;
constexpr double notable_half_rounding = 3e-2;
constexpr double notable_noise = 0.3;

Tensors all_of(const session::Results& results) {
  Tensors tensors = results.outputs;
  for (const session::UpdatedInput& updated : results.updated_inputs) tensors.push_back(updated.value);
  return tensors;
}

std::string shapes_of(const Tensors& inputs) {
  std::vector<std::string> shapes;
  for (const HostTensor& input : inputs) shapes.push_back(to_string(input.shape()));
  return join(shapes);
}

bool is_quantized(const MethodDebug& debug) {
  return std::any_of(debug.sources.begin(), debug.sources.end(), [](const MethodDebug::Source& source) {
    return source.weight_levels > 0 || source.node.op.find("quantize") != std::string::npos;
  });
}

class Verifier {
 public:
  Verifier(const ir::Method& source, const MethodDebug& debug, const SharedBytes& program, int threads)
      : source_(source),
        file_(program),
        threads_(threads),
        compiled_{.debug = debug},
        session_(program, "the program", {.threads = threads, .tensorrt_on_cpu = true}),
        program_(program_subject(session_, compiled_)),
        reference_(graph_subject(source)) {
    compiled_.method = session_.method(source.name);
  }

  Verification run(const Tensors& samples) {
    check(Calls(source_.states.empty() ? 1 : 2, samples), true);
    for (const Tensors& inputs : at_other_sizes(source_, samples)) check({inputs}, false);
    if (calls_ == 0) return result_;
    result_.summary = fmt::format("{} against the source, {}", counted(calls_, "call"), outcome());
    for (const std::string& stand_in : session_.stand_ins()) result_.summary += "; " + stand_in;
    const bool quantized = is_quantized(compiled_.debug);
    const bool in_half = std::ranges::any_of(compiled_.debug.sources, &MethodDebug::Source::in_half);
    const double notable = quantized ? notable_noise : in_half ? notable_half_rounding : notable_rounding;
    if (needed_a_look_ && !is_random_ && (worst_ > notable || !unmeasured_.empty())) {
      result_.notes.push_back(fmt::format(
          "the outputs differ from the source's ({}), but no operator is at fault: {}. `taper compare` shows where",
          outcome(), quantized ? "it is the noise of quantization" : "the model amplifies rounding"));
    }
    return result_;
  }

 private:
  std::string outcome() const {
    if (is_random_) return "apart from its random numbers";
    return unmeasured_.empty() ? closeness() : fmt::format("{}, apart from {}", closeness(), unmeasured_);
  }

  std::string closeness() const {
    if (worst_ == 0) return needed_a_look_ ? "within rounding" : "exact";
    return std::isfinite(worst_) ? fmt::format("SNR {:.0f} dB", -20 * std::log10(worst_)) : "within rounding";
  }

  /// Drops the calls from the first that the source refuses, as it does when a cache is full.
  std::vector<Tensors> run_source(Calls& calls, bool are_samples) {
    reference_->restart();
    std::vector<Tensors> expected;
    try {
      for (const Tensors& inputs : calls) expected.push_back(all_of(reference_->call(inputs, {})));
    } catch (const Error& error) {
      if (are_samples && expected.empty())
        result_.notes.push_back(fmt::format("not verified: the source fails on its sample inputs: {}", error.what()));
      calls.resize(expected.size());
    }
    return expected;
  }

  bool is_close(const Tensors& expected, const Tensors& actual) {
    bool close = expected.size() == actual.size();
    for (size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) {
      if (expected[i].shape() != actual[i].shape()) {
        unmeasured_ = "an output of another shape";
        return false;
      }
      const Gap gap(expected[i], actual[i]);
      if (gap.non_finite_mismatches() > 0) unmeasured_ = "elements that are NaN or infinite on one side only";
      const double tolerance = rounding_tolerance(expected[i].dtype());
      close = close && gap.non_finite_mismatches() == 0 && gap.relative_l2() <= tolerance;
      worst_ = std::max(worst_, gap.relative_l2());
    }
    return close;
  }

  void check(Calls calls, bool are_samples) {
    const std::vector<Tensors> expected = run_source(calls, are_samples);
    if (calls.empty()) return;
    const std::string where = are_samples ? "its sample inputs" : "inputs of the shapes " + shapes_of(calls.front());
    program_->restart();
    bool close = true;
    try {
      for (size_t i = 0; i < calls.size(); ++i) close &= is_close(expected[i], all_of(program_->call(calls[i], {})));
    } catch (const Error& error) {
      const std::string failure =
          fmt::format("the program fails on {}, which the source takes: {}", where, error.what());
      if (are_samples) throw MismatchError(failure);
      return result_.notes.push_back(failure);
    }
    if (!close) look_inside(calls, where);
    calls_ += calls.size();
  }

  /// Only an operator's own error can tell a fault from noise that the model has amplified.
  void look_inside(const Calls& calls, const std::string& where) {
    needed_a_look_ = true;
    for (const ir::Node& node : *source_.graph) is_random_ |= is_random(node);
    const Inquiry inquiry{source_, compiled_.debug, calls, false};
    if (compare(inquiry, *program_).first_divergence() == nullptr) return;
    session::Session unfused(file_, "the program", {.threads = threads_, .fuses = false, .tensorrt_on_cpu = true});
    const Comparison comparison = compare(inquiry, *program_, *program_subject(unfused, compiled_));
    if (const Comparison::Row* first = comparison.first_divergence()) {
      throw MismatchError(fmt::format(
          "the program differs from the source on {}: {}\nNothing was written. `taper compare MODEL.pt2 --blame` finds "
          "the cause, --skip-delegate-node-ids or --skip-passes may avoid it, and --no-verify writes the file as it is",
          where, describe_divergence(*first)));
    }
  }

  const ir::Method& source_;
  SharedBytes file_;
  int threads_;
  Compiled compiled_;
  session::Session session_;
  std::unique_ptr<Subject> program_, reference_;

  Verification result_;
  size_t calls_ = 0;
  /// The largest relative error of an output.
  double worst_ = 0;
  /// A difference that `worst_` cannot show, or empty.
  std::string_view unmeasured_;
  bool needed_a_look_ = false;
  bool is_random_ = false;
};

}  // namespace

Verification verify(const ir::Method& source, const MethodDebug& debug, const pt2::SampleInputs& samples,
                    const SharedBytes& program, int threads) {
  try {
    const size_t count = source.user_input_count();
    require(samples.problem.empty() || count == 0, "{}", samples.problem);
    require(samples.tensors.size() == count, "the sample holds {}, but the model takes {}",
            counted(samples.tensors.size(), "tensor"), counted(count, "input"));
    return Verifier(source, debug, program, threads).run(samples.tensors);
  } catch (const MismatchError&) {
    throw;
  } catch (const Error& error) {
    return {.notes = {fmt::format("not verified: {}", error.what())}};
  } catch (const std::bad_alloc&) {
    return {.notes = {"not verified: there is too little memory to run the model here"}};
  }
}

}  // namespace taper::inspect
