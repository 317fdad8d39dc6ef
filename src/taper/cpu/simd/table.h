#pragma once

#include "taper/cpu/simd/attention.h"
#include "taper/cpu/simd/depthwise.h"
#include "taper/cpu/simd/dot.h"
#include "taper/cpu/simd/elementwise.h"
#include "taper/cpu/simd/gemm.h"
#include "taper/cpu/simd/quantize.h"
#include "taper/cpu/simd/reduce.h"
#include "taper/cpu/simd/winograd.h"

namespace taper::cpu::TAPER_ISA {

/// The one list of kernels, which each instruction set compiles over its own vector type.
constexpr Kernels kernel_table(const char* name) {
  return {
      .name = name,
      .lanes = lanes,
      .best_panel_vectors = best_panel_vectors,
      .most_panel_vectors = most_panel_vectors,
      .gemm = gemm<FloatProduct>,
      .depthwise = {depthwise_kernel<3, 1>, depthwise_kernel<3, 2>, depthwise_kernel<5, 1>, depthwise_kernel<5, 2>,
                    depthwise_kernel<7, 1>, depthwise_kernel<1, 1>},
      .winograd = winograd::kernels<winograd::Floats>,
      .winograd_of_pairs = winograd::kernels<winograd::Pairs>,
      .unary = unary,
      .binary = binary,
      .transpose = transpose,
      .copy = copy,
      .max_pool = pool<Maximum, false>,
      .average_pool = pool<Sum, true>,
      .blend = blend,
      .reduce_rows = reduce_rows,
      .reduce_columns = reduce_columns,
      .normalize = normalize,
      .softmax = softmax,
      .attention_weights = attention_weights,
      .quantize = quantize,
      .dequantize = dequantize,
      .rescale = rescale,
      .max_pool_bytes = max_pool_bytes,
      .int4_by_floats = int4<FloatRows>,
      .dot = dot_kernels<PairDot>,
  };
}

}  // namespace taper::cpu::TAPER_ISA
