#pragma once

// The operations of lanes.h in plain C++: for a host, and for a microcontroller without Helium.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace taper::backends::cortex_m {

constexpr int32_t lane_count = 4;

struct Lanes {
  std::array<int32_t, lane_count> values;
};

/// The first lanes. A count above four is all of them.
struct First {
  explicit First(int32_t wanted = lane_count) : count(std::min(wanted, lane_count)) {}
  int32_t count;
};

template <class Function>
Lanes each_lane(Lanes a, Lanes b, Function function) {
  for (int i = 0; i < lane_count; ++i) a.values[i] = static_cast<int32_t>(function(a.values[i], b.values[i]));
  return a;
}

inline int64_t saturated(int64_t value) { return std::clamp<int64_t>(value, INT32_MIN, INT32_MAX); }
/// To the nearest, and half way upwards.
inline int64_t rounding_shift(int64_t value, int bits) { return (value + (int64_t{1} << (bits - 1))) >> bits; }

inline Lanes splat(int32_t value) { return {{value, value, value, value}}; }

/// From int8 or int32. The other lanes are 0.
template <class T>
Lanes load(const T* from, First first = First()) {
  Lanes lanes{};
  std::copy_n(from, first.count, lanes.values.begin());
  return lanes;
}

/// Keeps the low byte of each lane.
inline void store(int8_t* to, Lanes lanes, First first = First()) {
  for (int i = 0; i < first.count; ++i) to[i] = static_cast<int8_t>(lanes.values[i]);
}

inline Lanes operator+(Lanes a, Lanes b) {
  return each_lane(a, b, [](int64_t x, int64_t y) { return x + y; });
}
inline Lanes operator-(Lanes a, Lanes b) {
  return each_lane(a, b, [](int64_t x, int64_t y) { return x - y; });
}
inline Lanes operator*(Lanes a, Lanes b) {
  return each_lane(a, b, [](int64_t x, int64_t y) { return x * y; });
}
inline Lanes min(Lanes a, Lanes b) {
  return each_lane(a, b, [](int32_t x, int32_t y) { return std::min(x, y); });
}
inline Lanes max(Lanes a, Lanes b) {
  return each_lane(a, b, [](int32_t x, int32_t y) { return std::max(x, y); });
}

/// To the left with saturation or, by a negative count, to the right with rounding. A count is its lane's low byte.
inline Lanes shifted(Lanes a, Lanes counts) {
  return each_lane(a, counts, [](int64_t x, int32_t count) {
    const int bits = std::clamp<int>(static_cast<int8_t>(count), -33, 31);
    return bits < 0 ? rounding_shift(x, -bits) : saturated(x << bits);
  });
}

/// `a * b / 2^31`, rounded and saturated.
inline Lanes high_product(Lanes a, Lanes b) {
  return each_lane(a, b, [](int64_t x, int64_t y) { return saturated(rounding_shift(x * y, 31)); });
}

template <int bits>
Lanes rounded_off(Lanes a) {
  return each_lane(a, a, [](int64_t x, int64_t /*same*/) { return rounding_shift(x, bits); });
}

/// The dot products of `x` with each of four rows, all of `depth` elements.
inline Lanes dot_products(const int8_t* x, const std::array<const int8_t*, lane_count>& rows, int32_t depth) {
  Lanes sums;
  for (int row = 0; row < lane_count; ++row) {
    uint32_t sum = 0;
    for (int32_t i = 0; i < depth; ++i) sum += static_cast<uint32_t>(x[i] * rows[row][i]);
    sums.values[row] = static_cast<int32_t>(sum);
  }
  return sums;
}

inline void copy_bytes(int8_t* to, const int8_t* from, int32_t count) { std::memmove(to, from, count); }
inline void fill_bytes(int8_t* to, int8_t value, int32_t count) { std::memset(to, value, count); }

}  // namespace taper::backends::cortex_m
