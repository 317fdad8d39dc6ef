#pragma once

// What reading and writing a blob share.

#include "taper/backends/xnnpack/format/graph.h"

namespace taper::backends::xnnpack {

/// The start of a blob, in little-endian order. Offsets count from there.
struct [[gnu::packed]] Header {
  uint32_t zero = 0;
  std::array<char, 4> magic{'X', 'H', '0', '0'};
  uint16_t size = sizeof(Header);
  uint32_t graph_offset = 32;
  uint32_t graph_size = 0;
  uint32_t constants_offset = 0;
  uint64_t constants_size = 0;
};

constexpr uint32_t flag_input = 1;
constexpr uint32_t flag_output = 2;

/// Which table holds an operator's fields.
enum class Table : uint8_t {
  unknown,
  unary,
  parametric_unary,
  binary,
  linear,
  convolution,
  pooling,
  argmax_pooling,
  rearrangement,
  resize,
  padding,
  concatenation,
  slice,
  attention,
};

constexpr Table table_of(Op op) {
  switch (op) {
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::minimum:
    case Op::maximum:
    case Op::prelu:
    case Op::matrix_multiply: return Table::binary;
    case Op::leaky_relu:
    case Op::elu: return Table::parametric_unary;
    case Op::fully_connected: return Table::linear;
    case Op::convolution:
    case Op::depthwise_convolution:
    case Op::transposed_convolution: return Table::convolution;
    case Op::average_pooling:
    case Op::max_pooling: return Table::pooling;
    case Op::argmax_pooling: return Table::argmax_pooling;
    case Op::transpose:
    case Op::reshape: return Table::rearrangement;
    case Op::resize_bilinear: return Table::resize;
    case Op::pad: return Table::padding;
    case Op::concatenate2:
    case Op::concatenate3:
    case Op::concatenate4:
    case Op::concatenate5: return Table::concatenation;
    case Op::slice: return Table::slice;
    case Op::attention: return Table::attention;
    default: return op > Op::NONE && op <= Op::approximate_gelu ? Table::unary : Table::unknown;
  }
}

}  // namespace taper::backends::xnnpack
