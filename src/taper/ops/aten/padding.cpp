// Padding, and cutting images into patches.

#include "taper/ops/aten/common.h"
#include "taper/ops/core/convolution.h"

namespace taper::ops {
namespace {

/// The elements that go before and after `x` on one axis.
using Borders = Values (*)(Value x, int64_t axis, const Dim& before, const Dim& after);

Values reflected(Value x, int64_t axis, const Dim& before, const Dim& after) {
  return {take_along(x, axis, before - arange({before})), take_along(x, axis, (x.dim(axis) - 2) - arange({after}))};
}

Values replicated(Value x, int64_t axis, const Dim& before, const Dim& after) {
  const auto edge = [&](int64_t at, const Dim& count) {
    return expand({narrow(x, axis, at, 1), with_size(x.shape(), axis, count)});
  };
  return {edge(0, before), edge(-1, after)};
}

Values wrapped(Value x, int64_t axis, const Dim& before, const Dim& after) {
  return {slice({x, axis, x.dim(axis) - before, x.dim(axis)}), slice({x, axis, 0, after})};
}

void require_widths(Value x, const Dims& widths) {
  require(widths.size() % 2 == 0 && std::ssize(widths) <= 2 * x.rank(), "{} is not a padding of {}", widths, x.shape());
}

/// Applies the negative widths.
Value cropped(Value x, const Dims& widths) {
  require_widths(x, widths);
  for (size_t pair = 0; pair < widths.size() / 2; ++pair) {
    const int64_t axis = x.rank() - 1 - static_cast<int64_t>(pair);
    x = slice({x, axis, -min(widths[2 * pair], 0), x.dim(axis) + min(widths[2 * pair + 1], 0)});
  }
  return x;
}

/// Applies the positive widths.
Value bordered(Value x, const Dims& widths, Borders borders) {
  require_widths(x, widths);
  for (size_t pair = 0; pair < widths.size() / 2; ++pair) {
    const int64_t axis = x.rank() - 1 - static_cast<int64_t>(pair);
    const Values ends = borders(x, axis, max(widths[2 * pair], 0), max(widths[2 * pair + 1], 0));
    Values pieces{ends[0], x, ends[1]};
    std::erase_if(pieces, [&](Value piece) { return piece != x && piece.dim(axis) == 0; });
    if (pieces.size() > 1) x = cat({pieces, axis});
  }
  return x;
}

Value pad_reflect(Value x, const Dims& widths) { return cropped(bordered(x, widths, reflected), widths); }
Value pad_replicate(Value x, const Dims& widths) { return cropped(bordered(x, widths, replicated), widths); }
/// Unlike the other modes, this one crops first.
Value pad_circular(Value x, const Dims& widths) { return bordered(cropped(x, widths), widths, wrapped); }

/// The core operator holds its value as a float64.
Value pad_with_number(Value x, const Dims& widths, const Argument& value) {
  const auto real = value.as<double>();
  if (value.get<Dim>() != nullptr && !is_float(x.dtype())) {
    require(real < 0x1p63 && static_cast<int64_t>(real) == value.as<int64_t>(),
            "padding with {} is not supported, because a float64 cannot hold it; use torch.cat", value.as<int64_t>());
  }
  return pad_constant(x, widths, real);
}

/// Sliding blocks over the last two axes.
struct Blocks {
  Ints kernel, dilation, padding, stride;

  Dims widths(int sign) const {
    const Ints amounts = per_axis(padding, 2);
    return {Dim(amounts[1]) * sign, Dim(amounts[1]) * sign, Dim(amounts[0]) * sign, Dim(amounts[0]) * sign};
  }

  /// Positions in the flattened padded image: [elements of a block, blocks].
  Value positions(const Dim& height, const Dim& width) const {
    const auto along = [&](size_t axis, const Dim& size) {
      const int64_t taps = per_axis(kernel, 2)[axis], step = per_axis(stride, 2)[axis],
                    gap = per_axis(dilation, 2)[axis];
      return transpose(window_positions(window_count(size, taps, step, 0, gap, false), taps, step, gap), 0, 1);
    };
    const Value rows = along(0, height), columns = along(1, width);
    const Value all = view({rows, {rows.dim(0), 1, rows.dim(1), 1}}) * width + unsqueeze(columns, 1);
    return view({all, {rows.dim(0) * columns.dim(0), rows.dim(1) * columns.dim(1)}});
  }
};

Value image_to_columns(Value self, const Ints& kernel, const Ints& dilation, const Ints& padding, const Ints& stride) {
  const Blocks blocks{kernel, dilation, padding, stride};
  const Value image = pad_constant(self, blocks.widths(1), 0);
  const int64_t channel = self.rank() - 3;
  const Value pixels = with_axes(image, channel + 1, channel + 3, {image.dim(-2) * image.dim(-1)});
  const Value patches = take_along(pixels, -1, blocks.positions(image.dim(-2), image.dim(-1)));
  return with_axes(patches, channel, channel + 2, {patches.dim(-3) * patches.dim(-2)});
}

Value columns_to_image(Value self, const Dims& size, const Ints& kernel, const Ints& dilation, const Ints& padding,
                       const Ints& stride) {
  require(size.size() == 2, "expected 2 sizes, got {}", size);
  const Blocks blocks{kernel, dilation, padding, stride};
  const Dim height = size[0] + blocks.widths(2)[2], width = size[1] + blocks.widths(2)[0];
  const Value positions = blocks.positions(height, width);
  const int64_t last = self.rank() - 1;
  const Value patches =
      with_axes(self, last - 1, last + 1, {floor_div(self.dim(-2), positions.dim(0)), positions.numel()});
  const Value blank = full({with_size(patches.shape(), last, height * width), 0, self.dtype()});
  const Value sums = scatter_add({blank, last, expand({flat(positions), patches.shape()}), patches});
  return cropped(with_axes(sums, last, last + 1, {height, width}), blocks.widths(-1));
}

}  // namespace

Value pad_constant(Value x, const Dims& widths, double value) {
  require_widths(x, widths);
  if (x.dtype() == DType::boolean) value = value != 0 ? 1 : 0;
  const Dims none(x.rank(), 0);
  Dims before = none, after = none;
  for (size_t pair = 0; pair < widths.size() / 2; ++pair) {
    before[x.rank() - 1 - pair] = max(widths[2 * pair], 0);
    after[x.rank() - 1 - pair] = max(widths[2 * pair + 1], 0);
  }
  return cropped(before == none && after == none ? x : pad({x, before, after, value}), widths);
}

Value pad_in_mode(Value x, const Dims& widths, const std::string& mode, std::optional<double> value) {
  if (mode == "constant") return pad_constant(x, widths, value.value_or(0));
  require(mode == "reflect" || mode == "replicate" || mode == "circular", "there is no padding mode '{}'", mode);
  return (mode == "reflect" ? pad_reflect : mode == "replicate" ? pad_replicate : pad_circular)(x, widths);
}

void add_aten_padding(Library& library) {
  library.define("pad(self, pad, mode='constant', value=None)", pad_in_mode);
  library.define("constant_pad_nd(self, pad, value=0)", pad_with_number);
  library.define("reflection_pad1d|reflection_pad2d|reflection_pad3d(self, padding)", pad_reflect);
  library.define("replication_pad1d|replication_pad2d|replication_pad3d(self, padding)", pad_replicate);
  library.define("_pad_circular(self, pad)", pad_circular);
  library.define("im2col(self, kernel_size, dilation, padding, stride)", image_to_columns);
  library.define("col2im(self, output_size, kernel_size, dilation, padding, stride)", columns_to_image);
}

}  // namespace taper::ops
