#pragma once

#include <map>

#include "taper/backends/tensorrt/format/subnet.h"
#include "taper/ir/method.h"

namespace taper::backends::tensorrt {

/// `--optimal-sizes`, by symbol. The empty name stands for every symbol that is not named.
using BestSizes = std::map<std::string, int64_t>;

/// From "s0=8" and "8". A UsageError for anything else.
BestSizes parse_best_sizes(const std::vector<std::string>& entries);

/// A UsageError if a name is not one of the methods' dynamic sizes, or a size is outside its range.
void check_best_sizes(const BestSizes& sizes, std::span<const ir::Method> methods);

/// The archive's range for each dynamic input. A symbol that has no best size keeps that of the sample inputs.
Profile profile_of(const ir::Graph& partition, const BestSizes& sizes);

/// {"input_0": {"min": [1, 3], "opt": [4, 3], "max": [8, 3]}}
std::string to_json(const Profile& profile);

}  // namespace taper::backends::tensorrt
