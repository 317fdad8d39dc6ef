#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "taper/base/tensor.h"

namespace taper {

/// One slot of a running program: what kernels and delegates take as an argument. It owns nothing.
class EValue {
 public:
  static constexpr size_t narrow_size = 16;

  enum class Kind : uint8_t { none, integer, boolean, real, string, tensor, list };
  /// A list holds slots rather than copies, because an instruction may overwrite an item between two calls.
  using List = std::span<EValue* const>;

  EValue() : integer_(0) {}
  explicit EValue(int64_t value) : kind_(Kind::integer), integer_(value) {}
  explicit EValue(bool value) : kind_(Kind::boolean), boolean_(value) {}
  explicit EValue(double value) : kind_(Kind::real), real_(value) {}
  explicit EValue(std::string_view value) : kind_(Kind::string), string_(value) {}
  explicit EValue(Tensor* value) : kind_(Kind::tensor), tensor_(value) {}
  explicit EValue(List value) : kind_(Kind::list), list_(value) {}

  Kind kind() const { return kind_; }

  // Each of these needs the matching kind.
  int64_t integer() const { return integer_; }
  bool boolean() const { return boolean_; }
  double real() const { return real_; }
  std::string_view string() const { return string_; }
  Tensor& tensor() const { return *tensor_; }
  List list() const { return list_; }

 private:
  Kind kind_ = Kind::none;
  union {
    int64_t integer_;
    bool boolean_;
    double real_;
    std::string_view string_;
    Tensor* tensor_;
    List list_;
  };
};

}  // namespace taper
