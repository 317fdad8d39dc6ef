#pragma once

#include <optional>
#include <utility>

#ifdef TAPER_BARE_METAL
#include "taper/base/status/compact.h"
#else
#include "taper/base/status/full.h"
#endif

namespace taper {

/// A `T`, or the failure that prevented it.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(const Status& failure) : status_(failure) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  std::optional<T> value_;
  Status status_;
};

}  // namespace taper

#define TAPER_JOIN_EXPANDED(a, b) a##b
#define TAPER_JOIN(a, b) TAPER_JOIN_EXPANDED(a, b)

/// Returns a failed Status to the caller.
#define TAPER_TRY(...)                                                                      \
  do {                                                                                      \
    if (::taper::Status taper_tried = (__VA_ARGS__); !taper_tried.ok()) return taper_tried; \
  } while (false)

/// Returns a failed Result's Status to the caller, or else moves its value into `target`, which may be a declaration.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAPER_ASSIGN(target, ...)                                                                     \
  auto TAPER_JOIN(taper_result_, __LINE__) = (__VA_ARGS__);                                           \
  if (!TAPER_JOIN(taper_result_, __LINE__).ok()) return TAPER_JOIN(taper_result_, __LINE__).status(); \
  target = std::move(*TAPER_JOIN(taper_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

/// Returns a failure with that Code and message unless `condition` holds.
#define TAPER_CHECK(condition, code, ...)                                     \
  do {                                                                        \
    if (!(condition)) return ::taper::fail(::taper::Code::code, __VA_ARGS__); \
  } while (false)
