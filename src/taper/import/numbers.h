#pragma once

#include <map>

#include "taper/import/exported.h"
#include "taper/ir/text/expression.h"

namespace taper::import {

/// The archive's symbols, and the numbers that it computes from them. The archive records each number's expression,
/// so the nodes that do arithmetic on numbers need no import.
class Numbers {
 public:
  /// `max_size` bounds each symbol that the archive leaves unbounded, unless it is 0.
  Numbers(const std::map<std::string, ir::Range>& ranges, int64_t max_size) : ranges_(&ranges), max_size_(max_size) {}

  /// The size of an input, whose new symbol, if it has one, is declared.
  ir::Dim declare_input_size(const ExportedNumber& size);
  /// Gives the new symbol in `number`, if it has one, the value of a 0-d tensor.
  void define(const ExportedNumber& number, ir::Value value);
  /// Whether a size that the archive records can be the inferred one. A symbol that is new comes to mean that size.
  bool unify(const ExportedNumber& recorded, const ir::Dim& inferred);

  /// Nothing if it has an unknown symbol, or is not arithmetic on integers.
  std::optional<ir::Dim> find_size(const ExportedNumber& number) const;
  std::optional<ir::Dim> find_size(const ir::Expression& expression) const;
  /// The number as an operator's argument. One that no size can express is computed by nodes.
  ir::Argument argument(const ExportedNumber& number);

 private:
  std::optional<std::string> new_symbol_in(const ir::Expression& expression) const;
  ir::Range range_of(const std::string& symbol) const;
  ir::Dim size_from(ir::Value value, ir::Range range);
  ir::Value compute(const ir::Expression& expression) const;

  const std::map<std::string, ir::Range>* ranges_;
  int64_t max_size_;
  std::map<std::string, ir::Dim> sizes_;
  std::map<std::string, ir::Value> reals_;
};

}  // namespace taper::import
