#pragma once

#include <initializer_list>
#include <map>
#include <unordered_map>

#include "taper/onnx/writer/writer.h"
#include "taper/support/text.h"

namespace taper::onnx {

/// A tensor of the ONNX graph. One with no name stands for an optional input that is left out.
struct Term {
  std::string name;
  DType dtype = DType::f32;
};
using Terms = std::vector<Term>;

/// Builds one model, a graph node at a time.
class Translation {
 public:
  /// A trial sees one node by itself. It takes every size as known, and does no work on weights.
  enum class Mode : uint8_t { trial, real };

  Translation(const Dialect& dialect, Mode mode) : dialect_(dialect), mode_(mode) {}

  void add_input(ir::Value value);
  void translate(const ir::Node& node);
  Model finish(const ir::Values& outputs) &&;

  const Dialect& dialect() const { return dialect_; }
  bool is_trial() const { return mode_ == Mode::trial; }

  /// The tensor that holds a value of the graph.
  Term operator[](ir::Value value);
  /// The same as something that ONNX compares and reduces, which a bool is not.
  Term number(ir::Value value);

  /// Adds an ONNX node whose result has the dtype of its first input.
  Term emit(std::string_view op, const Terms& inputs, Attributes attributes = {});
  Term emit(DType result, std::string_view op, const Terms& inputs, Attributes attributes = {});
  Terms emit_many(std::initializer_list<DType> results, std::string_view op, const Terms& inputs,
                  Attributes attributes);

  Term constant(const HostTensor& tensor);
  Term scalar(double value, DType dtype);
  /// A vector of int64.
  Term integers(const ir::Ints& values);

  Term cast(const Term& x, DType dtype);
  Term where(const Term& condition, const Term& if_true, const Term& if_false);
  Term transpose(const Term& x, const ir::Ints& axes);

  // These are in sizes.cpp.
  /// A vector of int64, with one element for each size.
  Term sizes(const ir::Dims& dims);
  /// The size as an int64 of rank 0.
  Term size(const ir::Dim& dim);
  Term reshape(const Term& x, const ir::Dims& shape);
  Term expand(const Term& x, const ir::Dims& from, const ir::Dims& to);
  /// Python's `%` and `//` of integers.
  Term modulo(const Term& a, const Term& b);
  Term floor_divide(const Term& a, const Term& b);

 private:
  /// An axis of a tensor whose size is `scale * wanted + offset`.
  struct SizeSource {
    Term tensor;
    int64_t axis, scale, offset;
  };

  void require_allowed(const ir::Type& type) const;
  void define(ir::Value value, const Term& term);
  std::string next_name();

  void remember_sizes(const ir::Dims& shape, const Term& tensor);
  Term size_vector(const ir::Dim& dim);
  Term read_size(const SizeSource& source);
  Term compute_size(const ir::Dim& dim);
  Term compute_factor(const ir::Factor& factor);

  const Dialect& dialect_;
  Mode mode_;
  Model model_;
  std::unordered_map<ir::Value, Term> terms_;
  /// By the size's text.
  std::map<std::string, SizeSource> size_sources_;
  std::map<std::string, Term> size_vectors_;
  /// The graph node that is being translated, and how many names have been given.
  const ir::Node* node_ = nullptr;
  size_t parts_ = 0;
};

/// Refuses integers of under 32 bits, which ONNX's runtimes only store and convert.
void require_arithmetic(DType dtype);

// Each family is in the file of its name, and gives nothing for an operator that is not its own.
Terms translate_arithmetic(const ir::Node& node, Translation& to);
Terms translate_indexing(const ir::Node& node, Translation& to);
Terms translate_layers(const ir::Node& node, Translation& to);
Terms translate_movement(const ir::Node& node, Translation& to);
Terms translate_quantization(const ir::Node& node, Translation& to);
Terms translate_reductions(const ir::Node& node, Translation& to);

}  // namespace taper::onnx
