#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace taper::ir {

/// Inclusive bounds. The ends of int64 stand for "no bound".
struct Range {
  int64_t min = INT64_MIN;
  int64_t max = INT64_MAX;
};

/// A size that is known only at run time. Its name is unique within a method.
struct Symbol {
  std::string name;
  Range range;
  /// Its value for the sample inputs. A size that depends on data has none; a node defines it instead.
  std::optional<int64_t> example;

  bool depends_on_data() const { return !example; }
};
using SymbolPtr = std::shared_ptr<const Symbol>;

struct Factor;

/// An integer size: a constant plus a sum of products of factors, kept in one canonical form.
class Dim {
 public:
  struct Term {
    int64_t coefficient;
    std::vector<std::shared_ptr<const Factor>> factors;
  };

  Dim() = default;
  template <std::integral T>
  requires(!std::same_as<T, bool>) Dim(T constant) : constant_(static_cast<int64_t>(constant)) {}
  explicit Dim(SymbolPtr symbol);
  explicit Dim(Factor factor);
  Dim(int64_t constant, std::vector<Term> terms);

  bool is_static() const { return !terms_; }
  /// Refuses a size that is not static.
  int64_t value() const;
  int64_t constant_term() const { return constant_; }
  std::span<const Term> terms() const { return terms_ ? std::span(*terms_) : std::span<const Term>(); }

  /// Bounds that hold for every value of the symbols. They may be wider than the truth.
  Range range() const;
  /// The symbol, if this is nothing else.
  SymbolPtr as_symbol() const;
  /// Adds the symbols in this size that `symbols` does not have yet.
  void collect_symbols(std::vector<SymbolPtr>& symbols) const;

  /// True if the two are the same expression. Different expressions may still be equal at run time.
  friend bool operator==(const Dim& a, const Dim& b);

 private:
  int64_t constant_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

/// What a polynomial cannot express.
struct Factor {
  enum class Kind : uint8_t { symbol, floor_div, mod, min, max, scaled };
  Kind kind;
  SymbolPtr symbol;
  Dim a, b;
  double scale = 0;  ///< Of `scaled`, which is `a * scale` in float64, truncated.
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
/// Python's `//` and `%`.
Dim floor_div(const Dim& a, const Dim& b);
Dim mod(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
/// `int(a * scale)`, as PyTorch sizes a resize.
Dim scaled(const Dim& a, double scale);

/// Conditions are sizes too: 1 where they hold, else 0.
Dim is_at_least(const Dim& a, const Dim& b);
Dim is_equal(const Dim& a, const Dim& b);

/// True only if it holds for every value of the symbols.
bool always_at_least(const Dim& a, const Dim& b);
/// False only if the two differ for every value of the symbols.
bool may_be_equal(const Dim& a, const Dim& b);

std::string to_string(const Dim& dim);

using Dims = std::vector<Dim>;

Dim product(std::span<const Dim> dims);
bool is_static(std::span<const Dim> dims);
std::string to_string(const Dims& dims);

}  // namespace taper::ir
