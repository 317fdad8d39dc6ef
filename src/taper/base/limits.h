#pragma once

// What Taper refuses, each far above what a real model brings. docs/limits.md lists them. Two more are part of the
// runtime's types: `max_rank`, and the default of `Environment::loop_limit`.

#include <cstdint>

namespace taper::limits {

constexpr uint64_t megabyte = 1'000'000, gigabyte = 1000 * megabyte;

constexpr uint64_t file_bytes = 1000 * gigabyte;
/// A pipe cannot be mapped, so it is read into memory.
constexpr uint64_t piped_bytes = 4 * gigabyte;
/// The graph of an archive, and each of its lists of tensors.
constexpr uint64_t json_bytes = gigabyte;
constexpr uint64_t pickle_bytes = 4 * megabyte;
constexpr uint64_t configuration_bytes = 16 * megabyte;
/// How many items a reader copies out of a FlatBuffer for each of its bytes, which parts that are shared multiply.
constexpr uint64_t copies_per_byte = 256;

constexpr uint64_t methods = 10'000;
/// In one graph, both as exported and once its operators are expanded.
constexpr uint64_t nodes = 1'000'000;
/// What one operator expands into, or gives as results.
constexpr uint64_t nodes_per_operator = 100'000;

constexpr int json_depth = 1024;
constexpr int pickle_depth = 200;
/// Of brackets in a size expression or a graph's text.
constexpr int text_depth = 200;
constexpr int subgraph_depth = 32;

/// The numbers and names in one size expression.
constexpr int expression_operands = 2000;
/// Of a size in its canonical form: its terms, the factors of one term, and all its factors at any depth.
constexpr uint64_t size_terms = 256, term_factors = 32, size_factors = 4096;

/// Of one method.
constexpr uint64_t planned_bytes = 250 * gigabyte;
/// A tensor that repeats its stored elements, as an expanded one does, once it is written out.
constexpr uint64_t repeated_bytes = gigabyte;
/// How much folding one node may add to the file, as a broadcast does: a 1024 x 1024 attention mask.
constexpr int64_t folded_elements = 1 << 20;
/// The loop iterations of one node in the reference run, which is far slower than a program.
constexpr uint64_t reference_iterations = 100'000;

}  // namespace taper::limits
