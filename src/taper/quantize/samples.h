#pragma once

#include <string>
#include <vector>

#include "taper/ir/method.h"
#include "taper/reference/caller.h"

namespace taper::quantize {

using reference::Tensors;

/// The user's inputs for one call.
struct Sample {
  std::string name;  ///< For messages.
  Tensors inputs;
};

/// Inputs to calibrate and to measure with. Files are read one at a time, when they are asked for.
class Samples {
 public:
  /// None.
  Samples() = default;
  /// The .npy and .npz files of `folder`, or of its subfolder with the method's name if it has one, in the order of
  /// their names. Checks them all, so that a bad one fails before any work is done.
  Samples(const ir::Method& method, const std::string& folder);
  /// The one that the model was exported with.
  Samples(const ir::Method& method, const Tensors& inputs);

  size_t size() const { return given_.size() + paths_.size(); }
  Sample operator[](size_t index) const;

 private:
  Tensors read(const std::string& path) const;
  /// The tensors in the inputs' dtypes. Refuses those that the method does not take, and NaN.
  Tensors fitted(Tensors tensors) const;

  const ir::Method* method_ = nullptr;
  std::vector<Sample> given_;
  std::vector<std::string> paths_;
};

/// The user's outputs for the next sample. An Error names the sample.
Tensors call_with(const Sample& sample, reference::Caller& caller, const reference::Observer& observer = {});

}  // namespace taper::quantize
