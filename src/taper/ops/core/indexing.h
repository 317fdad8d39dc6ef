#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

// Indices are int64. One that is out of range is an error at run time.

/// Rows of a matrix. Negative indices are out of range.
struct Embedding {
  Value weight, indices;
  TAPER_ARGUMENTS(weight, indices)
};
extern const Op<Embedding> embedding;

/// `index` is a vector for `index_select`, and has the input's rank for `gather`.
struct Gather {
  Value input;
  int64_t axis;
  Value index;
  TAPER_ARGUMENTS(input, axis, index)
};
extern const Op<Gather> index_select, gather;

/// The inverse of `gather`. `source` has the shape of `index`.
struct Scatter {
  Value input;
  int64_t axis;
  Value index, source;
  TAPER_ARGUMENTS(input, axis, index, source)
};
/// `scatter` overwrites, and the others combine with what is there.
extern const Op<Scatter> scatter, scatter_add, scatter_mul, scatter_min, scatter_max;

/// NumPy's advanced indexing, with no masks. An axis with no index is taken whole.
struct Index {
  Value input;
  MaybeValues indices;
  TAPER_ARGUMENTS(input, indices)
};
extern const Op<Index> index;

struct IndexPut {
  Value input;
  MaybeValues indices;
  Value values;
  bool accumulate;
  TAPER_ARGUMENTS(input, indices, values, accumulate)
};
extern const Op<IndexPut> index_put;

/// The coordinates of the elements that are not zero, one row each. It defines `count`.
struct Nonzero {
  Value input;
  Dim count;
  TAPER_ARGUMENTS(input, count)
};
extern const Op<Nonzero> nonzero;

/// `nonzero`, with a new symbol for its count.
Value find_nonzero(Value x);

}  // namespace taper::ops
