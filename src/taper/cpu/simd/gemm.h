#pragma once

#include "taper/cpu/simd/vector.h"

namespace taper::cpu::TAPER_ISA {

constexpr int cache_line = 64;
constexpr int best_panel_vectors = registers / 8;
constexpr int most_panel_vectors = max(best_panel_vectors, 3);

/// How a tile multiplies. The integer forms are in dot.h.
struct FloatProduct {
  using Sum = Vec;
  static constexpr bool is_float = true;
  static constexpr int spare_registers = 0;
  static constexpr int run_words = 1;
  static Vec add(Vec sums, Vec a, Vec b) { return fma(a, b, sums); }
};

/// As many rows as leave registers for a row of the panel and a broadcast, and as have a register for their address.
template <class Product>
constexpr int tile_rows(int vectors) {
  return min(8, (registers - vectors - 1 - Product::spare_registers) / vectors);
}

template <class T, int count>
void find_rows(const ScatteredRows<T>& rows, int64_t first, T* (&starts)[count]) {
  if (rows.offsets != nullptr) {
    TAPER_UNROLL for (int m = 0; m < count; ++m) starts[m] = rows.data + rows.offsets[first + m];
  } else {
    starts[0] = rows.data + first * rows.stride;
    TAPER_UNROLL for (int m = 1; m < count; ++m) starts[m] = starts[m - 1] + rows.stride;
  }
}

/// Walks through the next call's memory at a pace that ends with this call, so that it never arrives in a burst.
struct Prefetcher {
  uintptr_t address;
  int64_t step;

  void advance() {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
    address += step;
  }
};

/// A tile of c in registers. `last` is the lanes in use of a row's last vector.
template <class Product, int rows, int vectors>
struct GemmTile {
  using Sum = typename Product::Sum;
  Sum sums[rows][vectors];

  static Sum load_vector(const float* row, int v, auto last) {
    return reinterpret_cast<Sum>(v == vectors - 1 ? load(row + v * lanes, last) : load(row + v * lanes));
  }

  /// The rows of a tile are too far apart for the hardware to follow.
  [[gnu::always_inline]] static void prefetch_rows(const float* data, int64_t stride, int64_t first_row) {
    const float* row = data + first_row * stride;
    TAPER_UNROLL for (int m = 0; m < rows; ++m, row += stride) {
      TAPER_UNROLL for (int i = 0; i < vectors * lanes; i += cache_line / sizeof(float)) __builtin_prefetch(row + i);
    }
  }

  void start(const GemmArgs& args, int64_t first_row, auto last) {
    if (Product::is_float && args.addend.data != nullptr)
      prefetch_rows(args.addend.data, args.addend.stride, first_row);
    if (Product::is_float && args.c.stride > vectors * lanes) prefetch_rows(args.c.data, args.c.stride, first_row);
    if (args.accumulate) {
      float* c[rows];
      find_rows(args.c, first_row, c);
      TAPER_UNROLL for (int m = 0; m < rows; ++m) {
        TAPER_UNROLL for (int v = 0; v < vectors; ++v) sums[m][v] = load_vector(c[m], v, last);
      }
      return;
    }
    TAPER_UNROLL for (int v = 0; v < vectors; ++v) {
      const Sum bias = args.bias != nullptr ? load_vector(args.bias, v, last) : Sum{};
      TAPER_UNROLL for (int m = 0; m < rows; ++m) sums[m][v] = bias;
    }
  }

  void add_product(const float* const (&a)[rows], int64_t column, const float* panel_row) {
    Vec b[vectors];
    TAPER_UNROLL for (int v = 0; v < vectors; ++v) b[v] = load(panel_row + v * lanes);
    TAPER_UNROLL for (int m = 0; m < rows; ++m) {
      const Vec x = splat(a[m][column]);
      TAPER_UNROLL for (int v = 0; v < vectors; ++v) sums[m][v] = Product::add(sums[m][v], x, b[v]);
    }
  }

  void multiply(const GemmArgs& args, int64_t first_row, Prefetcher& ahead) {
    const float* a[rows];
    find_rows(args.a, first_row, a);
    if constexpr (Product::run_words > 1) return Product::multiply(sums, a, args, ahead);
    const float* panel = args.panel;
    const int64_t* column = args.a_columns;
    for (const int64_t* end = column + (args.depth & ~1); column != end; column += 2, panel += 2 * vectors * lanes) {
      add_product(a, column[0], panel);
      add_product(a, column[1], panel + vectors * lanes);
      ahead.advance();
    }
    if (args.depth % 2 != 0) add_product(a, *column, panel);
  }

  void add_and_clamp(const GemmArgs& args, int64_t first_row, auto last) {
    if (args.addend.data != nullptr) {
      const float* addend = args.addend.data + first_row * args.addend.stride;
      TAPER_UNROLL for (int m = 0; m < rows; ++m, addend += args.addend.stride) {
        TAPER_UNROLL for (int v = 0; v < vectors; ++v) sums[m][v] += load_vector(addend, v, last);
      }
    }
    if (args.clamp.active) {
      const Vec low = splat(args.clamp.low);
      const Vec high = splat(args.clamp.high);
      TAPER_UNROLL for (int m = 0; m < rows; ++m) {
        TAPER_UNROLL for (int v = 0; v < vectors; ++v) sums[m][v] = clamp(sums[m][v], low, high);
      }
    }
  }

  void finish(const GemmArgs& args, int64_t first_row, auto last) {
    if constexpr (Product::is_float) add_and_clamp(args, first_row, last);
    float* c[rows];
    find_rows(args.c, first_row, c);
    TAPER_UNROLL for (int m = 0; m < rows; ++m) {
      TAPER_UNROLL for (int v = 0; v < vectors - 1; ++v) store(c[m] + v * lanes, reinterpret_cast<Vec>(sums[m][v]));
      store(c[m] + (vectors - 1) * lanes, reinterpret_cast<Vec>(sums[m][vectors - 1]), last);
    }
  }
};

template <class Product, int rows, int vectors>
[[gnu::flatten, gnu::noinline]] void gemm_tiles(const GemmArgs& args, int64_t begin, int64_t end, Prefetcher& shared) {
  Prefetcher ahead = shared;
  const int last = static_cast<int>(args.extent.columns - (vectors - 1) * lanes);
  for (int64_t row = begin; row < end; row += rows) {
    GemmTile<Product, rows, vectors> tile;
    last == lanes ? tile.start(args, opaque(row), Whole{}) : tile.start(args, opaque(row), First{last});
    tile.multiply(args, opaque(row), ahead);
    last == lanes ? tile.finish(args, opaque(row), Whole{}) : tile.finish(args, opaque(row), First{last});
  }
  shared = ahead;
}

template <class Product, int vectors>
void gemm_panel(const GemmArgs& args) {
  constexpr int most_rows = tile_rows<Product>(vectors);

  const int64_t advances = max(1, (args.extent.rows + most_rows - 1) / most_rows * (args.depth / 2));
  Prefetcher ahead{args.prefetch.address, min(cache_line, (args.prefetch.bytes + advances - 1) / advances)};
  for_even_tiles<most_rows>(args.extent.rows, [&]<int rows>(Constant<rows>, int64_t begin, int64_t end) {
    gemm_tiles<Product, rows, vectors>(args, begin, end, ahead);
  });
}

template <class Product>
void gemm(const GemmArgs& args) {
  with_constant<most_panel_vectors>(vectors_for(args.extent.columns),
                                    [&]<int vectors>(Constant<vectors>) { gemm_panel<Product, vectors>(args); });
}

}  // namespace taper::cpu::TAPER_ISA
