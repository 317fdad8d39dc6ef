#include <map>

#include "taper/backends/arm/tosa/file.h"
#include "taper/formats/pte/copy_budget.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/support/error.h"
#include "taper/support/shared_bytes.h"
#include "taper/wire/tosa_generated.h"

namespace taper::backends::tosa {
namespace {

using pte::items;

using TensorsByName = std::map<std::string_view, const wire::Tensor*>;

Port port_named(const TensorsByName& tensors, std::string_view name, pte::CopyBudget& budget) {
  require(tensors.contains(name), "the TOSA graph has no tensor '{}'", name);
  const wire::Tensor& tensor = *tensors.at(name);
  const DType dtype = dtype_of(static_cast<Element>(tensor.type()));
  require(tensor.type() <= UINT8_MAX && element_of(dtype), "the TOSA tensor '{}' has the type {}, which Taper lacks",
          name, tensor.type());
  check(budget.spend(name.size(), tensor.shape()));
  return {std::string(name), dtype, {items(tensor.shape()).begin(), items(tensor.shape()).end()}};
}

}  // namespace

Signature read_signature(Bytes file) {
  const SharedBytes aligned = SharedBytes::copy_of(file);
  const wire::File* root = pte::has_magic(file, 4, "TOSA") ? pte::verified_root<wire::File>(aligned.bytes) : nullptr;
  require(root, "the TOSA graph is damaged");
  require(root->version()->first() == 1 && root->version()->second() <= 1,
          "the graph is TOSA {}.{}, and this version of Taper reads 1.0 and 1.1", root->version()->first(),
          root->version()->second());
  require(pte::has_index(root->regions(), 0) && pte::has_index(root->regions()->Get(0)->blocks(), 0),
          "the TOSA graph is empty");
  const wire::Block& block = *root->regions()->Get(0)->blocks()->Get(0);
  pte::CopyBudget budget(file.size());
  TensorsByName tensors;
  for (const wire::Tensor* tensor : items(block.tensors())) {
    check(budget.spend(tensor->name()));
    tensors.emplace(pte::text_of(tensor->name()), tensor);
  }
  Signature signature;
  for (const auto* name : items(block.inputs()))
    signature.inputs.push_back(port_named(tensors, pte::text_of(name), budget));
  for (const auto* name : items(block.outputs()))
    signature.outputs.push_back(port_named(tensors, pte::text_of(name), budget));
  return signature;
}

}  // namespace taper::backends::tosa
