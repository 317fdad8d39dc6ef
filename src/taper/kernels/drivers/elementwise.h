#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "taper/kernels/drivers/arguments.h"

namespace taper::kernels {

constexpr int max_operands = 4;

/// A chunk of each operand. The results replace the first.
template <class T>
using Lanes = T[max_operands][chunk_size];

/// What an elementwise operator computes, for floating-point operands and for integers and bools.
struct Formula {
  void (*real)(Lanes<double>& lanes, int count) = nullptr;
  void (*integer)(Lanes<int64_t>& lanes, int count) = nullptr;
  /// An integer zero in the second operand is an error.
  bool divides = false;
  /// A number next to a half-precision tensor is rounded to float32 only, as PyTorch's arithmetic does.
  bool precise_numbers = false;
};

template <class T, class... Rest>
T first_parameter(T (*function)(T, Rest...));
template <class T, class... Parameters>
constexpr auto parameter_indices(T (* /*function*/)(Parameters...)) {
  return std::index_sequence_for<Parameters...>();
}

/// `function`, of up to `max_operands` doubles or int64s, as one half of a Formula.
template <auto function, class T = decltype(first_parameter(function))>
void each(Lanes<T>& lanes, int count) {
  [&]<size_t... lane>(std::index_sequence<lane...>) {
    for (int i = 0; i < count; ++i) lanes[0][i] = function(lanes[lane][i]...);
  }
  (parameter_indices(function));
}

/// `torch.result_type`.
DType result_type(std::initializer_list<Operand> operands);
/// Integers and bools become float32.
constexpr DType as_float(DType dtype) { return is_float(dtype) ? dtype : DType::f32; }

/// Broadcasts the operands, casts them to `dtype`, applies the formula and casts its results to the output's dtype.
Status map(const Formula& formula, DType dtype, std::initializer_list<Operand> operands, Output out);

}  // namespace taper::kernels
