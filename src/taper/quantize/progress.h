#pragma once

#include <cstddef>
#include <string_view>

namespace taper::quantize {

/// A bar on standard error, if that is a terminal. It leaves nothing behind.
class Progress {
 public:
  Progress(std::string_view work, size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(size_t done) const;

 private:
  std::string_view work_;
  size_t total_;
  bool visible_;
};

}  // namespace taper::quantize
