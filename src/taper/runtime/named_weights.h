#pragma once

#include <span>
#include <string_view>

#include "taper/formats/pte/files.h"
#include "taper/runtime/delegate.h"
#include "taper/runtime/environment.h"
#include "taper/runtime/memory.h"

namespace taper::runtime {

/// The named data of a program and its .ptd files, sorted for look-up.
class NamedWeights final : public NamedData {
 public:
  Status load(const pte::ProgramFile& program, const Environment& environment, Memory& memory);

  std::optional<Bytes> find(std::string_view key) const override;
  void done_with(Bytes bytes) const override;

  /// The elements of a tensor that the program keeps outside itself, which must have been stored with this type.
  Result<Bytes> external_tensor(std::string_view name, const pte::StoredType& type) const;

 private:
  struct Entry {
    static constexpr size_t narrow_size = 20;

    std::string_view key;
    Bytes bytes;
    const pte::wire::Layout* layout = nullptr;
  };

  const Entry* entry(std::string_view key) const;

  std::span<Entry> entries_;
  const PageOwner* pages_ = nullptr;
};

}  // namespace taper::runtime
