// Sums of products: einsum and its relatives.

#include <algorithm>

#include "taper/ops/aten/common.h"
#include "taper/ops/core/matrix.h"

namespace taper::ops {
namespace {

/// A tensor with one letter for each axis.
struct Labelled {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }

  Dims sizes(const std::string& some) const {
    Dims result;
    for (const char label : some) result.push_back(value.dim(axis(label)));
    return result;
  }

  Value in_order(const std::string& order) const {
    Ints axes;
    for (const char label : order) axes.push_back(axis(label));
    return order == labels ? value : permute({value, axes});
  }

  /// Over an axis of size 1 this is a view, unless it must `copy`.
  void sum_out(char label, bool copy = false) {
    value = !copy && value.dim(axis(label)) == 1 ? squeeze(value, {axis(label)})
                                                 : reduce(sum, value, Ints{axis(label)}, false);
    labels.erase(axis(label), 1);
  }
};

template <class Keep>
std::string filtered(std::string labels, Keep keep) {
  std::erase_if(labels, [&](char label) { return !keep(label); });
  return labels;
}

/// Takes the diagonal wherever a letter repeats.
Labelled without_repeats(Labelled x) {
  for (size_t second = 0; second < x.labels.size(); ++second) {
    const char label = x.labels[second];
    const int64_t first = x.axis(label);
    if (first == static_cast<int64_t>(second)) continue;
    x.labels.erase(second, 1).erase(first, 1).push_back(label);
    return without_repeats({diagonal(x.value, 0, first, static_cast<int64_t>(second)), x.labels});
  }
  return x;
}

/// One matrix product, which sums over the letters that are not `needed` later.
Labelled contract(Labelled a, Labelled b, const std::string& needed) {
  const auto is_needed = [&](char label) { return needed.find(label) != std::string::npos; };
  for (const char label : a.labels + b.labels) {
    // An axis of size 1 broadcasts against a longer one, which is the same as not being there.
    if (!a.has(label) || !b.has(label) || a.sizes({label}) == b.sizes({label})) continue;
    if (a.sizes({label}) == Dims{1})
      a.sum_out(label);
    else if (b.sizes({label}) == Dims{1})
      b.sum_out(label);
  }
  for (const char label : filtered(a.labels, [&](char c) { return !is_needed(c) && !b.has(c); })) a.sum_out(label);
  for (const char label : filtered(b.labels, [&](char c) { return !is_needed(c) && !a.has(c); })) b.sum_out(label);

  const std::string batch = filtered(a.labels, [&](char c) { return b.has(c) && is_needed(c); });
  const std::string summed = filtered(a.labels, [&](char c) { return !is_needed(c); });
  const std::string rows = filtered(a.labels, [&](char c) { return !b.has(c); });
  const std::string columns = filtered(b.labels, [&](char c) { return !a.has(c); });
  const auto matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
    return view({x.in_order(batch + down + across),
                 joined(x.sizes(batch), {product(x.sizes(down)), product(x.sizes(across))})});
  };
  const Value left = matrices(a, rows, summed), right = matrices(b, summed, columns);
  const Value result = summed.empty() ? left * right : matmul({left, right});
  return {view({result, joined(a.sizes(batch + rows), b.sizes(columns))}), batch + rows + columns};
}

/// Spells out "..." as the last `count` of the letters that stand for broadcast axes, which sort before real ones.
std::string spelled(std::string term, int64_t count) {
  const size_t dots = term.find("...");
  if (dots == std::string::npos) return term;
  require(count >= 0 && count <= max_rank, "the term '{}' does not fit its tensor", term);
  std::string letters;
  for (int64_t back = count; back > 0; --back) letters.push_back(static_cast<char>(max_rank + 1 - back));
  return term.replace(dots, 3, letters);
}

/// Contracts from left to right, whatever `path` suggests.
Value einsum(std::string equation, const Values& tensors, const std::optional<Ints>& /*path*/ = {}) {
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string terms = equation.substr(0, arrow) + ",";
  require(!tensors.empty() && std::count(terms.begin(), terms.end(), ',') == std::ssize(tensors),
          "'{}' does not have {} terms", equation, tensors.size());

  std::vector<Labelled> operands;
  std::string all;
  int64_t broadcast_rank = 0;
  for (const Value tensor : tensors) {
    const std::string term = terms.substr(0, terms.find(','));
    terms.erase(0, term.size() + 1);
    const int64_t unnamed = tensor.rank() - std::ssize(spelled(term, 0));
    const std::string labels = spelled(term, unnamed);
    require(std::ssize(labels) == tensor.rank(), "the term '{}' does not fit {}", term, tensor.shape());
    broadcast_rank = std::max(broadcast_rank, unnamed);
    all += labels;
    operands.push_back(without_repeats({tensor, labels}));
  }
  std::sort(all.begin(), all.end());
  const std::string once =
      filtered(all, [&](char c) { return c > max_rank && std::count(all.begin(), all.end(), c) == 1; });
  const std::string output =
      spelled(arrow == std::string::npos ? "..." + once : equation.substr(arrow + 2), broadcast_rank);

  Labelled result = operands.front();
  for (size_t next = 1; next < operands.size(); ++next) {
    std::string needed = output;
    for (size_t later = next + 1; later < operands.size(); ++later) needed += operands[later].labels;
    result = contract(result, operands[next], needed);
  }
  for (const char label : filtered(result.labels, [&](char c) { return output.find(c) == std::string::npos; }))
    result.sum_out(label, /*copy=*/true);
  return result.in_order(output);
}

Value tensor_dot(Value a, Value b, const Ints& of_a, const Ints& of_b) {
  require(of_a.size() == of_b.size(), "expected equally many dimensions, got {} and {}", of_a.size(), of_b.size());
  std::string left, right;
  for (int64_t axis = 0; axis < a.rank(); ++axis) left.push_back(static_cast<char>('A' + axis));
  for (int64_t axis = 0; axis < b.rank(); ++axis) right.push_back(static_cast<char>('a' + axis));
  for (size_t i = 0; i < of_a.size(); ++i) right[wrap_axis(of_b[i], b.rank())] = left[wrap_axis(of_a[i], a.rank())];
  return einsum(left + "," + right, {a, b});
}

Value inner(Value a, Value b) { return a.rank() == 0 || b.rank() == 0 ? a * b : tensor_dot(a, b, {-1}, {-1}); }

Value bilinear(Value a, Value b, Value weight, MaybeValue bias) {
  const Value result = einsum("...i,oij,...j->...o", {a, weight, b});
  return bias ? result + *bias : result;
}

/// Each operand gains axes of size 1 where its list says. `unroll_dim` only trades memory for time.
Value trilinear(Value a, Value b, Value c, const Ints& a_lacks, const Ints& b_lacks, const Ints& c_lacks,
                const Ints& summed, int64_t /*unroll_dim*/) {
  const int64_t rank = a.rank() + std::ssize(a_lacks);
  const auto without = [&](const Ints& axes) {
    const Ints dropped = wrap_axes(axes, rank);
    std::string labels;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (!std::binary_search(dropped.begin(), dropped.end(), axis)) labels.push_back(static_cast<char>('a' + axis));
    }
    return labels;
  };
  return einsum(without(a_lacks) + "," + without(b_lacks) + "," + without(c_lacks) + "->" + without(summed), {a, b, c});
}

Value cross(Value a, Value b, std::optional<int64_t> dim) {
  const int64_t axis = dim.value_or(std::find(a.shape().begin(), a.shape().end(), Dim(3)) - a.shape().begin());
  const auto turned = [&](Value x, int64_t by) { return concatenate({part(x, axis, by), part(x, axis, 0, by)}, axis); };
  return turned(a, 1) * turned(b, 2) - turned(a, 2) * turned(b, 1);
}

Value chain(const Values& tensors) {
  require(!tensors.empty(), "expected at least one tensor");
  Value result = tensors.front();
  for (size_t i = 1; i < tensors.size(); ++i) result = multiply(result, tensors[i]);
  return result;
}

}  // namespace

void add_aten_contraction(Library& library) {
  library.define("einsum(equation, tensors, path=None)", einsum, Aliasing::if_only_moved);
  library.define("tensordot(self, other, dims_self, dims_other)", tensor_dot);
  library.define("inner(self, other)", inner);
  library.define("bilinear(input1, input2, weight, bias=None)", bilinear);
  library.define("_trilinear(i1, i2, i3, expand1, expand2, expand3, sumdim, unroll_dim=1)", trilinear);
  library.define("cross(self, other, dim=None)", cross);
  library.define("linalg_cross(self, other, dim=-1)", cross);
  library.define("linalg_vecdot(x, y, dim=-1)",
                 [](Value x, Value y, int64_t dim) { return reduce(sum, x * y, Ints{dim}, false); });
  library.define("linalg_multi_dot(tensors)", chain);
  library.define("trace(self)",
                 [](Value self) { return reduce(sum, to_accumulator(diagonal(self, 0, 0, 1), {}), {}, false); });
}

}  // namespace taper::ops
