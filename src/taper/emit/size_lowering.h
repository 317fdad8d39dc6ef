#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "taper/formats/pte/writer/program_draft.h"
#include "taper/ir/value.h"

namespace taper::emit {

/// Breaks sizes into steps of integer arithmetic on the inputs' sizes, taking each step once. A subclass says what a
/// step is: an instruction, or a term of the signature.
class SizeLowering {
 public:
  using Step = int32_t;
  using Operation = pte::draft::Signature::Term::Kind;

  explicit SizeLowering(const ir::Types& inputs);

  Step lower(const ir::Dim& dim);

  /// Whether the symbol that is this size of this input is simply read from there.
  bool is_read_from(const ir::Dim& dim, size_t input, size_t axis) const;
  bool knows(const ir::Symbol& symbol) const;
  /// Gives a symbol that depends on data its value.
  void define(const ir::Symbol& symbol, Step value) { remember(symbol.name, value); }

  /// Steps taken in a branch or a loop are forgotten at its end, because it may not have run.
  size_t begin_scope() const { return remembered_.size(); }
  void end_scope(size_t scope);

 protected:
  ~SizeLowering() = default;

  virtual Step constant(int64_t value) = 0;
  virtual Step input_size(size_t input, size_t axis) = 0;
  /// `a * scale`, truncated.
  virtual Step scaled(Step a, double scale) = 0;
  /// As in Python.
  virtual Step combine(Operation operation, Step a, Step b) = 0;

 private:
  /// An input's size that is `scale * symbol + offset`.
  struct Source {
    size_t input;
    size_t axis;
    int64_t scale;
    int64_t offset;
  };

  Step lower_sum(const ir::Dim& dim);
  Step lower_factor(const ir::Factor& factor);
  Step lower_symbol(const ir::Symbol& symbol);
  void remember(const std::string& text, Step step);

  std::map<std::string, Source> sources_;
  /// By the size's text.
  std::map<std::string, Step> steps_;
  std::vector<std::string> remembered_;
};

}  // namespace taper::emit
