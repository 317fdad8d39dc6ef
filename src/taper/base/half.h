#pragma once

#include <bit>
#include <cstdint>

namespace taper {

/// IEEE binary16. A storage type: arithmetic happens in float.
struct Float16 {
  uint16_t bits;

  Float16() = default;
  /// Rounds to nearest, ties to even.
  constexpr explicit Float16(float value) : bits(0) {
    const uint32_t word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7fffffffU;
    uint32_t half = 0;
    if (magnitude > 0x7f800000U) {
      half = 0x7e00;
    } else if (magnitude >= 0x47800000U) {
      half = 0x7c00;
    } else if (magnitude < 0x38800000U) {
      // Subnormal: next to 0.5 a float's last place is the half's last place, so the addition does the rounding.
      half = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
    } else {
      half = (magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    }
    bits = static_cast<uint16_t>(half | ((word >> 16) & 0x8000U));
  }

  constexpr explicit operator float() const {
    const uint32_t sign = (bits & 0x8000U) << 16;
    const uint32_t magnitude = bits & 0x7fffU;
    if (magnitude < 0x400U) {
      return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F));
    }
    const uint32_t rebias = magnitude >= 0x7c00U ? 224U : 112U;
    return std::bit_cast<float>(sign | ((magnitude << 13) + (rebias << 23)));
  }
};

/// The upper half of a float. A storage type: arithmetic happens in float.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  /// Rounds to nearest, ties to even.
  constexpr explicit BFloat16(float value) : bits(0x7fc0) {
    const uint32_t word = std::bit_cast<uint32_t>(value);
    if ((word & 0x7fffffffU) <= 0x7f800000U) bits = static_cast<uint16_t>((word + 0x7fffU + ((word >> 16) & 1U)) >> 16);
  }

  constexpr explicit operator float() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }
};

}  // namespace taper
