#pragma once

#include "taper/backends/arm/host/arguments.h"
#include "taper/backends/arm/tools/tool.h"
#include "taper/backends/arm/tosa/file.h"

namespace taper::backends::arm {

/// A TOSA file on Arm's reference model. Failures throw Error.
class ReferenceModel {
 public:
  /// The file outlives it.
  explicit ReferenceModel(Bytes file);

  const tosa::Signature& signature() const { return signature_; }
  Tensors run(const Tensors& inputs) const;

 private:
  /// Makes a file with the sizes of these inputs, and gives its name.
  std::string resolved(const TemporaryFolder& folder, const Tensors& inputs) const;

  Bytes file_;
  tosa::Signature signature_;
  Tool model_;
  /// Only if some size is dynamic.
  std::optional<Tool> shape_inference_;
};

}  // namespace taper::backends::arm
