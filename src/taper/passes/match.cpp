#include "taper/passes/match.h"

#include <cmath>

#include "taper/support/host_tensor.h"

namespace taper::passes {
namespace {

/// No formula is longer, and a bound keeps a long chain of products from being walked once for each of its nodes.
constexpr int max_depth = 6;

/// A number that does not change the shape of what it is combined with.
std::optional<double> number_beside(Value number, Value other) {
  return number.rank() <= other.rank() && number.numel() == 1 ? uniform_value(number) : std::nullopt;
}

void multiply(Product& product, Value value, int depth) {
  const Node* node = depth == 0 || (value.has_one_use() && depth < max_depth) ? value.producer() : nullptr;
  if (const auto quotient = node ? node->as(div) : std::nullopt) {
    if (const auto divisor = number_beside(quotient->b, quotient->a)) {
      product.coefficient /= *divisor;
      return multiply(product, quotient->a, depth + 1);
    }
  }
  const auto pair = node ? node->as(mul) : std::nullopt;
  if (!pair) return product.factors.push_back(value);
  for (const auto& [a, b] : either_order(*pair)) {
    if (const auto number = number_beside(b, a)) {
      product.coefficient *= *number;
      return multiply(product, a, depth + 1);
    }
  }
  multiply(product, pair->a, depth + 1);
  multiply(product, pair->b, depth + 1);
}

}  // namespace

std::optional<double> uniform_value(Value value) {
  const HostTensor* tensor = value.constant();
  if (tensor == nullptr || tensor->numel() == 0) return std::nullopt;
  const double first = tensor->at(0);
  for (int64_t i = 1, count = tensor->numel(); i < count; ++i) {
    if (tensor->at(i) != first) return std::nullopt;
  }
  return first;
}

bool is_about(double found, double expected) { return std::abs(found - expected) <= 1e-5 * std::abs(expected); }

std::optional<Offset> as_offset(Value value) {
  const auto sum = produced_by(value, add);
  if (!sum) return std::nullopt;
  for (const auto& [term, other] : either_order(*sum)) {
    if (const auto number = number_beside(other, term)) return Offset{term, *number};
  }
  return std::nullopt;
}

Product as_product(Value value) {
  Product product;
  multiply(product, value, 1);
  return product;
}

Product as_product(const Node& root) {
  Product product;
  multiply(product, root.result(), 0);
  return product;
}

}  // namespace taper::passes
