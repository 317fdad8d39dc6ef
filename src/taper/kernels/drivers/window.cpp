#include "taper/kernels/drivers/window.h"

namespace taper::kernels {
namespace {

Status spread(const Shape& values, const char* name, int64_t lowest, Window& window, int64_t Slide::*field) {
  TAPER_EXPECT(values.rank() == 1 || values.rank() == window.rank, "expected ", window.rank, " numbers for the ", name,
               ", found ", values);
  int index = 0;
  for (Slide& slide : window.slides()) {
    slide.*field = values[index++ % values.rank()];
    TAPER_EXPECT(slide.*field >= lowest, "the ", name, " ", values, " must be at least ", lowest);
  }
  return {};
}

}  // namespace

Result<Window> Window::over(const Shape& input, int rank, const Shape& kernel, const Shape& stride,
                            const Shape& padding, const Shape& dilation) {
  TAPER_EXPECT(rank >= 1 && rank <= 3 && input.rank() > rank, "cannot slide a ", rank, "-d window over ", input);
  Window window;
  window.rank = rank;
  TAPER_TRY(spread(input.span().last(rank), "input size", 1, window, &Slide::input));
  TAPER_TRY(spread(kernel, "kernel size", 1, window, &Slide::kernel));
  TAPER_TRY(spread(stride, "stride", 1, window, &Slide::stride));
  TAPER_TRY(spread(padding, "padding", 0, window, &Slide::padding));
  TAPER_TRY(spread(dilation, "dilation", 1, window, &Slide::dilation));
  for (const Slide& slide : window.axes) {
    TAPER_EXPECT(times(slide.kernel, slide.dilation) <= max_extent, "the kernel ", kernel, " is too large");
  }
  return window;
}

Status Window::fit(bool ceil_mode) {
  for (Slide& slide : slides()) {
    const int64_t room = slide.input + 2 * slide.padding - slide.reach() + (ceil_mode ? slide.stride - 1 : 0);
    TAPER_EXPECT(room >= 0, "a window of size ", slide.reach(), " does not fit a padded input of size ",
                 slide.input + 2 * slide.padding);
    slide.output = room / slide.stride + 1;
    if (ceil_mode && slide.position(slide.output - 1, 0) >= slide.input) --slide.output;
  }
  return {};
}

Shape Window::output_shape(const Shape& input) const {
  Shape shape = input;
  for (int back = 1; back <= rank; ++back) shape[shape.rank() - back] = axes[3 - back].output;
  return shape;
}

}  // namespace taper::kernels
