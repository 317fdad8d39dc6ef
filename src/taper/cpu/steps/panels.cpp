#include "taper/cpu/steps/panels.h"

#include <array>
#include <map>
#include <numeric>

#include "taper/cpu/machine.h"
#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

class Packer {
 public:
  Packer(const View& weights, const PanelLayout& layout) : weights_(weights), layout_(layout) {
    // The panels differ in width by at most one vector, and the last may be ragged.
    for (int64_t panel : {int64_t{0}, std::max<int64_t>(layout.count() - 2, 0), layout.count() - 1}) {
      View source = weights.sliced(0, 0, 1).sliced(1, 0, layout.columns(panel).size());
      source = source.permuted(with_innermost(row_major(source.rank()), 1));
      Shape padded = source.shape;
      padded[padded.rank() - 1] = layout.width(panel);
      copiers_.try_emplace(layout.columns(panel).size(), source,
                           View{{}, DType::f32, source.shape, padded.contiguous_strides()});
    }
  }

  void operator()(const Frame& frame, float* target, const Planner::DoneWith& done_with) const {
    // A large weight is let go piece by piece, so that memory never holds much of it twice.
    constexpr int64_t piece_floats = 1 << 20;
    const int64_t panel_floats = layout_.widest() * layout_.depth();
    const int64_t panels = weights_.shape[0] * layout_.count();
    const bool in_pieces = done_with && weights_.is_dense();
    const Split pieces = Split::at_most(panels, in_pieces ? divide_up(piece_floats, panel_floats) : panels);
    const float* source = frame.at(weights_.start);
    for (int64_t i = 0; i < pieces.parts; ++i) {
      const Range piece = pieces[i];
      const Split tasks = split_work(piece.size(), panel_floats);
      frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
        for (int64_t j = tasks[task].begin; j < tasks[task].end; ++j)
          pack(frame.kernels, piece.begin + j, source, target);
      });
      if (done_with) {
        const int64_t end = piece.end == panels ? source_floats() : source_offset(piece.end);
        done_with(std::as_bytes(std::span(source + source_offset(piece.begin), source + end)));
      }
    }
  }

 private:
  int64_t source_offset(int64_t index) const {
    return index / layout_.count() * weights_.strides[0] +
           layout_.columns(index % layout_.count()).begin * weights_.strides[1];
  }

  int64_t source_floats() const { return static_cast<int64_t>(weights_.span_bytes() / sizeof(float)); }

  void pack(const Kernels& kernels, int64_t index, const float* source, float* target) const {
    const int64_t panel = index % layout_.count();
    const int64_t columns = layout_.columns(panel).size();
    target += index / layout_.count() * layout_.floats() + layout_.offset(panel);
    if (columns < layout_.width(panel)) std::fill_n(target, layout_.width(panel) * layout_.depth(), 0.0F);
    const Copier& copier = copiers_.at(columns);
    copier.run(kernels, {0, copier.blocks().count()}, source + source_offset(index), target);
  }

  View weights_;
  PanelLayout layout_;
  /// By the number of columns.
  std::map<int64_t, Copier> copiers_;
};

}  // namespace

PanelLayout::PanelLayout(const Kernels& kernels, int64_t columns, int64_t depth)
    : lanes_(kernels.lanes), columns_(columns), depth_(depth), vectors_{divide_up(columns, lanes_)} {
  vectors_.parts =
      std::max(divide_up(vectors_.count, kernels.most_panel_vectors), vectors_.count / kernels.best_panel_vectors);
}

Panels pack_panels(Planner& planner, const View& weights) {
  const PanelLayout layout(planner.kernels(), weights.shape[1], weights.shape.product(2, weights.rank()));
  if (layout.depth() == 0) return {{}, layout};
  return {planner.pack({weights}, {PackForm::panels}, weights.shape[0] * layout.floats(), Packer(weights, layout)),
          layout};
}

const int64_t* adjacent_columns() {
  static constexpr auto columns = [] {
    std::array<int64_t, max_pass_depth> numbers{};
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  return columns.data();
}

void multiply(GemmKernel kernel, const GemmArgs& args, const PanelLayout& layout, Range panels, int64_t next) {
  // Passes count pairs, so as not to cut a run of words.
  const Split passes =
      Split::at_most(divide_up(layout.depth(), 2), std::min(max_pass_depth, cache_floats() / 8 / layout.widest()) / 2);
  const int64_t first_column = layout.columns(panels).begin;
  GemmArgs call = args;
  for (int64_t pass = 0; pass < passes.parts; ++pass) {
    const Range depth{2 * passes[pass].begin, std::min(2 * passes[pass].end, layout.depth())};
    const bool last_pass = pass == passes.parts - 1;
    const auto offset_of = [&](int64_t panel, int64_t row) { return layout.offset(panel) + row * layout.width(panel); };
    call.depth = depth.size();
    call.a.data = args.a.data + (args.a_columns != nullptr ? 0 : depth.begin);
    call.a_columns = args.a_columns != nullptr ? args.a_columns + depth.begin : adjacent_columns();
    call.accumulate = args.accumulate || pass > 0;
    call.clamp.active = args.clamp.active && last_pass;
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const Range columns = layout.columns(panel);
      const int64_t column = columns.begin - first_column;
      call.extent.columns = columns.size();
      call.panel = args.panel + offset_of(panel, depth.begin);
      call.c.data = args.c.data + column;
      call.bias = args.bias != nullptr ? args.bias + column : nullptr;
      call.addend.data = args.addend.data != nullptr && last_pass ? args.addend.data + column : nullptr;
      const int64_t ahead = panel + 1 < panels.end ? offset_of(panel + 1, depth.begin)
                            : last_pass            ? layout.offset(next)
                                                   : offset_of(panels.begin, depth.end);
      call.prefetch = prefetch_of(args.panel, ahead, depth.size() * layout.width(panel));
      kernel(call);
    }
  }
}

}  // namespace taper::cpu
