#include "taper/partition/backend.h"

#include "taper/support/content_key.h"

namespace taper::partition {

std::string DelegateBlob::attach(const SharedBytes& data) {
  const HostTensor tensor(DType::u8, {std::ssize(data.bytes)}, data.bytes.data(), data.storage);
  return weights.emplace_back(NamedWeight{content_key(tensor), tensor}).key;
}

void DelegateBlob::add_artifact(std::string extension, Bytes contents) {
  artifacts.emplace_back(std::move(extension), std::vector(contents.begin(), contents.end()));
}

}  // namespace taper::partition
