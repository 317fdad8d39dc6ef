// The kernels that walk strided views: copying, and arithmetic with broadcasting.

#include "taper/backends/cortex_m/kernels/kernel.h"
#include "taper/backends/cortex_m/kernels/lanes.h"

namespace taper::backends::cortex_m {
namespace {

bool loops_fit(const Loops& loops, const Step& step, int inputs) {
  uint64_t count = 1;
  for (const int32_t size : loops.sizes) count *= static_cast<uint64_t>(size);
  for (int i = 0; i < inputs; ++i) {
    if (!view_fits(loops.sizes, loops.input_strides[i], step.inputs[i].bytes)) return false;
  }
  return view_fits(loops.sizes, loops.result_strides, step.result.bytes) && count <= step.result.bytes &&
         count <= INT32_MAX / 2;
}

/// Calls `visit(offset)` for each run of the innermost loop, where `offset(strides)` is its start in a view.
template <class Visit>
void for_each_run(const Loops& loops, Visit visit) {
  constexpr int outer_axes = max_axes - 1;
  PerAxis index{};
  for (int axis = 0; axis >= 0;) {
    visit([&](const PerAxis& strides) {
      int32_t offset = 0;
      for (int i = 0; i < outer_axes; ++i) offset += index[i] * strides[i];
      return offset;
    });
    for (axis = outer_axes - 1; axis >= 0 && ++index[axis] == loops.sizes[axis]; --axis) index[axis] = 0;
  }
}

bool copy_fits(const Loops& loops, const Step& step) { return loops_fit(loops, step, 1); }

void run_copy(const Loops& loops, const Buffers& buffers) {
  const int32_t count = loops.sizes.back();
  const int32_t from_stride = loops.input_strides[0].back(), to_stride = loops.result_strides.back();
  for_each_run(loops, [&](auto offset) {
    const int8_t* from = buffers.inputs[0] + offset(loops.input_strides[0]);
    int8_t* to = buffers.result + offset(loops.result_strides);
    if (from_stride == 1 && to_stride == 1) return copy_bytes(to, from, count);
    if (from_stride == 0 && to_stride == 1) return fill_bytes(to, *from, count);
    for (int32_t i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
  });
}

bool binary_fits(const Binary& binary, const Step& step) {
  const Loops& loops = binary.loops;
  return loops_fit(loops, step, 2) && loops.result_strides.back() == 1 && loops.input_strides[0].back() <= 1 &&
         loops.input_strides[1].back() <= 1;
}

template <bool multiplies>
void run_binary(const Binary& binary, const Buffers& buffers) {
  const Loops& loops = binary.loops;
  const int32_t count = loops.sizes.back();
  for_each_run(loops, [&](auto offset) {
    const int8_t* const inputs[] = {buffers.inputs[0] + offset(loops.input_strides[0]),
                                    buffers.inputs[1] + offset(loops.input_strides[1])};
    int8_t* result = buffers.result + offset(loops.result_strides);
    for (int32_t i = 0; i < count; i += lane_count) {
      const First mask(count - i);
      const auto term = [&](int which) {
        const bool repeats = loops.input_strides[which].back() == 0;
        const Lanes integers = repeats ? splat(*inputs[which]) : load(inputs[which] + i, mask);
        return (integers - splat(binary.zero_points[which])) * splat(binary.weights[which]);
      };
      store(result + i, rescaled(multiplies ? term(0) * term(1) : term(0) + term(1), binary.rescale, binary.limits),
            mask);
    }
  });
}

}  // namespace

TAPER_CORTEX_M_KERNEL(copy, Loops, copy_fits, run_copy);
TAPER_CORTEX_M_KERNEL(add, Binary, binary_fits, run_binary<false>);
TAPER_CORTEX_M_KERNEL(multiply, Binary, binary_fits, run_binary<true>);

}  // namespace taper::backends::cortex_m
