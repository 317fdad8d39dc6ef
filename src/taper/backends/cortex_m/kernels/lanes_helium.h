#pragma once

// The operations of lanes.h in Helium, Arm's M-profile vector extension. lanes_plain.h says what each computes.

#include <arm_mve.h>

#include <array>
#include <cstdint>
#include <utility>

namespace taper::backends::cortex_m {

constexpr int32_t lane_count = 4;
constexpr int32_t vector_bytes = 16;

struct Lanes {
  int32x4_t values;
};

struct First {
  explicit First(int32_t wanted) : mask(vctp32q(wanted)) {}
  mve_pred16_t mask;
};

inline Lanes splat(int32_t value) { return {vdupq_n_s32(value)}; }

inline Lanes load(const int8_t* from) { return {vldrbq_s32(from)}; }
inline Lanes load(const int32_t* from) { return {vldrwq_s32(from)}; }
inline Lanes load(const int8_t* from, First first) { return {vldrbq_z_s32(from, first.mask)}; }
inline Lanes load(const int32_t* from, First first) { return {vldrwq_z_s32(from, first.mask)}; }

inline void store(int8_t* to, Lanes lanes) { vstrbq_s32(to, lanes.values); }
inline void store(int8_t* to, Lanes lanes, First first) { vstrbq_p_s32(to, lanes.values, first.mask); }

inline Lanes operator+(Lanes a, Lanes b) { return {vaddq_s32(a.values, b.values)}; }
inline Lanes operator-(Lanes a, Lanes b) { return {vsubq_s32(a.values, b.values)}; }
inline Lanes operator*(Lanes a, Lanes b) { return {vmulq_s32(a.values, b.values)}; }
inline Lanes min(Lanes a, Lanes b) { return {vminq_s32(a.values, b.values)}; }
inline Lanes max(Lanes a, Lanes b) { return {vmaxq_s32(a.values, b.values)}; }

inline Lanes shifted(Lanes a, Lanes counts) { return {vqrshlq_s32(a.values, counts.values)}; }
inline Lanes high_product(Lanes a, Lanes b) { return {vqrdmulhq_s32(a.values, b.values)}; }

template <int bits>
Lanes rounded_off(Lanes a) {
  return {vrshrq_n_s32(a.values, bits)};
}

[[gnu::always_inline]] inline Lanes dot_products(const int8_t* x, const std::array<const int8_t*, lane_count>& rows,
                                                 int32_t depth) {
  const int8_t *row0 = rows[0], *row1 = rows[1], *row2 = rows[2], *row3 = rows[3];
  int32_t sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
  const auto accumulate = [&](auto load_bytes) {
    const int8x16_t inputs = load_bytes(x);
    sum0 = vmladavaq_s8(sum0, inputs, load_bytes(row0));
    sum1 = vmladavaq_s8(sum1, inputs, load_bytes(row1));
    sum2 = vmladavaq_s8(sum2, inputs, load_bytes(row2));
    sum3 = vmladavaq_s8(sum3, inputs, load_bytes(row3));
  };
  for (int32_t vectors = depth / vector_bytes; vectors > 0; --vectors) {
    accumulate([](const int8_t*& from) { return vldrbq_s8(std::exchange(from, from + vector_bytes)); });
  }
  if (const int32_t rest = depth % vector_bytes; rest > 0) {
    accumulate([mask = vctp8q(rest)](const int8_t* from) { return vldrbq_z_s8(from, mask); });
  }
  return {int32x4_t{sum0, sum1, sum2, sum3}};
}

inline void copy_bytes(int8_t* to, const int8_t* from, int32_t count) {
  for (int32_t done = 0; done < count; done += vector_bytes) {
    const mve_pred16_t mask = vctp8q(count - done);
    vstrbq_p_s8(to + done, vldrbq_z_s8(from + done, mask), mask);
  }
}

inline void fill_bytes(int8_t* to, int8_t value, int32_t count) {
  for (int32_t done = 0; done < count; done += vector_bytes)
    vstrbq_p_s8(to + done, vdupq_n_s8(value), vctp8q(count - done));
}

}  // namespace taper::backends::cortex_m
