#include "taper/backends/arm/tosa/file.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/support/error.h"
#include "taper/support/shared_bytes.h"
#include "taper/wire/tosa_generated.h"

namespace taper::backends::tosa {
namespace {

using pte::items;

Port port_named(const wire::Block& block, std::string_view name) {
  for (const wire::Tensor* tensor : items(block.tensors())) {
    if (pte::text_of(tensor->name()) != name) continue;
    const DType dtype = dtype_of(static_cast<Element>(tensor->type()));
    require(tensor->type() <= UINT8_MAX && element_of(dtype), "the TOSA tensor '{}' has the type {}, which Taper lacks",
            name, tensor->type());
    return {std::string(name), dtype, {items(tensor->shape()).begin(), items(tensor->shape()).end()}};
  }
  refuse("the TOSA graph has no tensor '{}'", name);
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
  Signature signature;
  for (const auto* name : items(block.inputs())) signature.inputs.push_back(port_named(block, pte::text_of(name)));
  for (const auto* name : items(block.outputs())) signature.outputs.push_back(port_named(block, pte::text_of(name)));
  return signature;
}

}  // namespace taper::backends::tosa
