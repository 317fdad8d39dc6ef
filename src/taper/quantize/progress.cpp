#include "taper/quantize/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <string>

namespace taper::quantize {

Progress::Progress(std::string_view work, size_t total)
    : work_(work), total_(total), visible_(total > 1 && isatty(STDERR_FILENO) != 0) {
  show(0);
}

Progress::~Progress() {
  if (visible_) std::fputs("\r\033[K", stderr);
}

void Progress::show(size_t done) const {
  constexpr size_t width = 30;
  if (!visible_) return;
  fmt::print(stderr, "\r{} [{:<{}}] {}/{}", work_, std::string(done * width / total_, '#'), width, done, total_);
}

}  // namespace taper::quantize
