#pragma once

#include "taper/cpu/simd/gemm.h"

// Integer products, over whichever dot product the CPU has. All forms are exact.
namespace taper::cpu::TAPER_ISA {

/// Words of two 16-bit numbers. The quicker instruction for bytes saturates unless one side is small.
struct PairDot {
  using Sum = Ints;
  static constexpr bool is_float = false;
  static constexpr int spare_registers = 1;
  static constexpr int depth = 2;
  static constexpr int run_words = 1;
  static constexpr Flip flip = 0;
  static constexpr uint32_t ones = 0x00010001;

  static Ints words(const uint8_t* bytes) { return load_byte_pairs(bytes); }
  static Ints add(Ints sums, Vec a, Vec b) { return add_pairs(sums, bits_of(a), bits_of(b)); }

  /// Sums of 16 bits hold a chunk of 4-bit weights: 16 products of at most 15 * 128.
  static Ints add_small(Ints partial, Ints small, Ints bytes) {
    using Shorts = int16_t __attribute__((vector_size(sizeof(Vec))));
    const auto products = reinterpret_cast<Shorts>(multiply_byte_pairs(small, bytes));
    return settled(reinterpret_cast<Ints>(reinterpret_cast<Shorts>(partial) + products));
  }
  static Ints total(Ints partial) { return add_pairs(Ints{}, Ints{} + int32_t{ones}, partial); }
};

#ifdef TAPER_QUADS
/// Words of four bytes.
struct QuadDot {
  using Sum = Ints;
  static constexpr bool is_float = false;
  static constexpr int spare_registers = 0;
  static constexpr int depth = 4;
  static constexpr int run_words = 1;
  static constexpr Flip flip = quads_are_signed ? 0x80 : 0;
  static constexpr uint32_t ones = 0x01010101;

  static Ints words(const uint8_t* bytes) {
    Ints x;
    __builtin_memcpy(&x, bytes, sizeof x);
    return x;
  }
  static Ints add(Ints sums, Vec a, Vec b) { return add_quads(sums, bits_of(a), bits_of(b)); }

  static Ints add_small(Ints partial, Ints small, Ints bytes) {
    return quads_are_signed ? add_quads(partial, bytes, small) : add_quads(partial, small, bytes);
  }
  static Ints total(Ints partial) { return partial; }
};
#endif

#ifdef TAPER_SQUARES
/// Runs of two words, for an instruction that makes two rows by two columns at once.
struct SquareDot : QuadDot {
  static constexpr int run_words = 2;

  /// Between two rows of a tile and the squares that cover them. It is its own inverse.
  static void regroup(Ints a, Ints b, Ints& first, Ints& second) {
    first = low_halves(a, b);
    second = high_halves(a, b);
  }

  template <int rows, int vectors>
  static void multiply(Ints (&sums)[rows][vectors], const float* const (&a)[rows], const GemmArgs& args,
                       Prefetcher& ahead) {
    constexpr int pairs = (rows + 1) / 2;
    const auto lower = [](int pair) { return min(2 * pair + 1, rows - 1); };  // An odd last row pairs with itself.
    Ints squares[pairs][2 * vectors];
    TAPER_UNROLL for (int p = 0; p < pairs; ++p) {
      TAPER_UNROLL for (int v = 0; v < vectors; ++v)
          regroup(sums[2 * p][v], sums[lower(p)][v], squares[p][2 * v], squares[p][2 * v + 1]);
    }
    const float* panel = args.panel;
    for (const int64_t* column = args.a_columns; column != args.a_columns + args.depth; column += run_words) {
      Ints x[pairs];
      TAPER_UNROLL for (int p = 0; p < pairs; ++p) x[p] = load_halves(a[2 * p] + *column, a[lower(p)] + *column);
      TAPER_UNROLL for (int n = 0; n < 2 * vectors; ++n, panel += lanes) {
        const Ints b = bits_of(load(panel));
        TAPER_UNROLL for (int p = 0; p < pairs; ++p) squares[p][n] = add_square(squares[p][n], x[p], b);
      }
      ahead.advance();
    }
    TAPER_UNROLL for (int p = 0; p < pairs; ++p) {
      TAPER_UNROLL for (int v = 0; v < vectors; ++v)
          regroup(squares[p][2 * v], squares[p][2 * v + 1], sums[2 * p][v], sums[lower(p)][v]);
    }
  }
};
#endif

template <class Dot>
void widen(Extent extent, Rows<const uint8_t> input, Flip flip, Target output) {
  int64_t words = extent.columns / Dot::depth;
  if (input.stride == extent.columns && output.stride == words) {
    words *= extent.rows;
    extent.rows = 1;
  }
  const auto flips = static_cast<int32_t>((flip ^ Dot::flip) * Dot::ones);
  for (int64_t row = 0; row < extent.rows; ++row) {
    const uint8_t* x = input.data + row * input.stride;
    float* y = output.data + row * output.stride;
    int64_t i = 0;
    for (; i + lanes <= words; i += lanes) store(y + i, from_bits(Dot::words(x + i * Dot::depth) ^ flips));
    if (i == words) continue;
    uint8_t rest[lanes * Dot::depth] = {};
    __builtin_memcpy(rest, x + i * Dot::depth, (words - i) * Dot::depth);
    store(y + i, from_bits(Dot::words(rest) ^ flips), up_to(words - i));
  }
}

/// How int4 weights meet rows of int8.
template <class Dot>
struct ByteRows {
  static constexpr int most_rows = registers / 3;

  template <int rows>
  static void add_chunk(const Int4Args& args, int64_t first_row, int64_t chunk, const float* weights,
                        Vec (&sums)[rows]) {
    Ints partial[rows] = {};
    TAPER_UNROLL for (int word = 0; word < int4_chunk / 4; ++word) {
      const Ints small = bits_of(load(weights + word / 2 * lanes)) >> (word % 2 * 4) & 0x0f0f0f0f;
      TAPER_UNROLL for (int m = 0; m < rows; ++m) {
        float bytes;
        __builtin_memcpy(&bytes, args.bytes.data + (first_row + m) * args.bytes.stride + chunk * int4_chunk + 4 * word,
                         4);
        partial[m] = Dot::add_small(partial[m], small, bits_of(splat(bytes)));
      }
    }
    TAPER_UNROLL for (int m = 0; m < rows; ++m) {
      const Ints sum = Dot::total(partial[m]) - 8 * args.chunk_sums[(first_row + m) * args.chunks + chunk];
      sums[m] += to_float(sum) * load(weights + 4 * lanes);
    }
  }

  static Vec finish(const Int4Args& args, int64_t row, Vec sum, Vec weight_sums) {
    return (sum - weight_sums * static_cast<float>(args.ranges[row].zero_point)) * args.ranges[row].scale;
  }
};

/// How int4 weights meet rows of floats.
struct FloatRows {
  static constexpr int most_rows = registers / 4;

  template <int rows>
  static void add_chunk(const Int4Args& args, int64_t first_row, int64_t chunk, const float* weights,
                        Vec (&sums)[rows]) {
    // Two sums for each row hide the latency when there is only one.
    Vec partial[rows][2] = {};
    for (int v = 0; v < 4; ++v) {
      const Bits packed = reinterpret_cast<Bits>(load(weights + v * lanes)) ^ 0x88888888U;
      TAPER_UNROLL for (int k = 0; k < 8; ++k) {
        const Vec weight = to_float(reinterpret_cast<Ints>(packed << (28 - k % 4 * 8 - k / 4 * 4)) >> 28);
        TAPER_UNROLL for (int m = 0; m < rows; ++m) {
          const float x = args.floats.data[(first_row + m) * args.floats.stride + chunk * int4_chunk + 8 * v + k];
          partial[m][k % 2] = fma(splat(x), weight, partial[m][k % 2]);
        }
      }
    }
    TAPER_UNROLL for (int m = 0; m < rows; ++m) sums[m] =
        fma(partial[m][0] + partial[m][1], load(weights + 4 * lanes), sums[m]);
  }

  static Vec finish(const Int4Args& /*args*/, int64_t /*row*/, Vec sum, Vec /*weight_sums*/) { return sum; }
};

template <class Input, int rows>
[[gnu::flatten, gnu::noinline]] void int4_tiles(const Int4Args& args, int64_t begin, int64_t end) {
  constexpr int chunk_floats = int4_chunk_vectors * lanes;
  const Part used = up_to(args.extent.columns);
  const Vec bias = args.bias != nullptr ? load(args.bias, used) : Vec{};
  for (int64_t row = begin; row < end; row += rows) {
    Vec sums[rows] = {};
    const float* weights = args.panel;
    for (int64_t chunk = 0; chunk < args.chunks; ++chunk, weights += chunk_floats) {
      // Decoding is bound by memory, and the hardware does not fetch far enough ahead by itself.
      Prefetcher ahead{reinterpret_cast<uintptr_t>(weights) + 4096, cache_line};
      TAPER_UNROLL for (int i = 0; i < chunk_floats; i += cache_line / sizeof(float)) ahead.advance();
      Input::add_chunk(args, row, chunk, weights, sums);
    }
    TAPER_UNROLL for (int m = 0; m < rows; ++m) {
      store(args.c.data + (row + m) * args.c.stride, Input::finish(args, row + m, sums[m], load(weights)) + bias, used);
    }
  }
}

template <class Input>
void int4(const Int4Args& args) {
  for_even_tiles<min(Input::most_rows, 6)>(args.extent.rows, [&]<int rows>(Constant<rows>, int64_t begin, int64_t end) {
    int4_tiles<Input, rows>(args, begin, end);
  });
}

template <class Dot>
constexpr DotKernels dot_kernels{Dot::depth, Dot::run_words, Dot::flip, widen<Dot>, gemm<Dot>, int4<ByteRows<Dot>>};

}  // namespace taper::cpu::TAPER_ISA
