#pragma once

#include <flatbuffers/flatbuffers.h>

#include <vector>

#include "taper/base/bytes.h"

namespace taper::pte {

/// A vector with the table that `build` makes of each item.
template <class Items, class Build>
auto build_tables(flatbuffers::FlatBufferBuilder& builder, const Items& items, Build build) {
  std::vector<decltype(build(*items.begin()))> tables;
  tables.reserve(items.size());
  for (const auto& item : items) tables.push_back(build(item));
  return builder.CreateVector(tables);
}

inline Bytes finished_bytes(const flatbuffers::FlatBufferBuilder& builder) {
  return std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
}

}  // namespace taper::pte
