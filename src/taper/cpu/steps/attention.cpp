// Attention that never stores its scores. A task packs the keys and values of one head; each block of queries then
// meets one block of keys at a time, and keeps a running maximum and sum for its softmax.
#include <algorithm>
#include <limits>
#include <numeric>

#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/panels.h"
#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// A mask of `scores` to add to them, with dense rows.
View additive_mask(Planner& planner, const View& mask, const Shape& scores) {
  if (!mask) return mask;
  // Only the distinct rows are converted.
  View rows = mask.broadcast_to(scores);
  for (int axis = 0; axis < 3; ++axis) {
    if (rows.strides[axis] == 0) rows.shape[axis] = 1;
  }
  if (mask.dtype == DType::f32) return with_dense_rows(planner, rows).broadcast_to(scores);
  const Ref flags = dense(planner, rows).start;
  const View added = planner.allocate(rows.shape);
  const Split tasks = split_work(rows.shape.numel(), 1);
  planner.add_step("attention mask", 0, [flags, tasks, target = added.start](Frame& frame) {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      static constexpr float values[] = {-infinity, 0};
      const uint8_t* keep = frame.at<uint8_t>(flags);
      std::transform(keep + tasks[task].begin, keep + tasks[task].end, frame.at(target) + tasks[task].begin,
                     [](uint8_t flag) { return values[flag != 0 ? 1 : 0]; });
    });
  });
  return added.broadcast_to(scores);
}

class AttentionStep {
 public:
  AttentionStep(const Attention& op, const Job& job)
      : op_(op),
        q_(with_dense_rows(job.planner, job.inputs[0])),
        k_(with_dense_rows(job.planner, job.inputs[1])),
        v_(with_dense_rows(job.planner, job.inputs[2])),
        mask_(additive_mask(job.planner, job.optional_input(3), {q_.shape[0], q_.shape[1], q_.shape[2], k_.shape[2]})),
        // Heads next to each other, as the projection that follows wants them.
        result_(job.planner.allocate(job.shape, {0, 2, 1, 3})),
        queries_(Split::at_most(q_.shape[2], 72)) {
    Planner& planner = job.planner;
    // Smaller blocks let causal attention skip more. Their size must not depend on the threads, as the rounding does on
    // it.
    const int64_t keys = k_.shape[2];
    const int64_t block_keys = round_up(Split::at_most(keys, op.causal ? 128 : 256).largest(), 64);
    int64_t floats = 0;
    if (keys > 0 && !planner.reserve_table(blocks_, divide_up(keys, block_keys))) return;
    for (int64_t first = 0; first < keys; first += block_keys) {
      const Range range{first, std::min(first + block_keys, keys)};
      const PanelLayout key_layout(planner.kernels(), range.size(), k_.shape[3]);
      const PanelLayout value_layout(planner.kernels(), v_.shape[3], range.size());
      blocks_.push_back({range, key_layout, value_layout, floats});
      floats += key_layout.floats() + value_layout.floats();
    }
    packed_ = planner.scratch<float>(floats);
    score_stride_ = block_keys + 16;
    scores_ = planner.scratch<float>(queries_.largest() * score_stride_);
    maxima_ = planner.scratch<float>(queries_.largest());
    sums_ = planner.scratch<float>(queries_.largest());

    // The queries of one key head are shared out only as far as it takes to give the threads equal work.
    const int64_t query_blocks = heads_per_key() * queries_.parts;
    const int64_t threads = planner.threads();
    shares_ = {query_blocks, std::min(query_blocks, threads / std::gcd(threads, k_.shape[0] * k_.shape[1]))};
  }

  const View& result() const { return result_; }
  uint64_t flops() const { return uint64_t{2} * q_.shape.product(0, 3) * k_.shape[2] * (k_.shape[3] + v_.shape[3]); }

  void operator()(const Frame& frame) const {
    frame.parallel(k_.shape[0] * k_.shape[1] * shares_.parts, [&](int64_t task, Scratch scratch) {
      const int64_t batch = task / shares_.parts / k_.shape[1];
      const int64_t key_head = task / shares_.parts % k_.shape[1];
      for (const KeyBlock& block : blocks_) pack(frame, batch, key_head, block, scratch[packed_] + block.offset);
      const Range share = shares_[task % shares_.parts];
      for (int64_t i = share.begin; i < share.end; ++i) {
        attend(frame, scratch, batch, key_head * heads_per_key() + i / queries_.parts, queries_[i % queries_.parts]);
      }
    });
  }

 private:
  /// Its packed keys start at `offset`, and its packed values follow them.
  struct KeyBlock {
    Range keys;
    PanelLayout key_layout;
    PanelLayout value_layout;
    int64_t offset;
  };

  int64_t heads_per_key() const { return q_.shape[1] / k_.shape[1]; }

  static float* row_of(const Frame& frame, const View& view, int64_t batch, int64_t head, int64_t row) {
    return frame.at(view.start) + batch * view.strides[0] + head * view.strides[1] + row * view.strides[2];
  }

  void pack(const Frame& frame, int64_t batch, int64_t head, const KeyBlock& block, float* target) const {
    const Kernels& kernels = frame.kernels;
    const auto for_panels = [&](const PanelLayout& layout, auto fill) {
      for (int64_t panel = 0; panel < layout.count(); ++panel) {
        const Target rows{target + layout.offset(panel), layout.width(panel)};
        if (layout.columns(panel).size() < rows.stride) std::fill_n(rows.data, rows.stride * layout.depth(), 0.0F);
        fill(layout.columns(panel), rows);
      }
    };
    for_panels(block.key_layout, [&](Range keys, Target rows) {
      const Source source{row_of(frame, k_, batch, head, block.keys.begin + keys.begin), k_.strides[2]};
      kernels.transpose({keys.size(), k_.shape[3]}, source, rows);
    });
    const int64_t key_floats = block.key_layout.floats();
    kernels.binary(BinaryKind::mul, {1, key_floats}, {target, 0, 1}, {&op_.scale, 0, 0}, {target, 0});
    target += key_floats;
    for_panels(block.value_layout, [&](Range columns, Target rows) {
      const Source source{row_of(frame, v_, batch, head, block.keys.begin) + columns.begin, v_.strides[2]};
      kernels.copy({block.keys.size(), columns.size()}, source, rows);
    });
  }

  void attend(const Frame& frame, Scratch scratch, int64_t batch, int64_t head, Range queries) const {
    const Kernels& kernels = frame.kernels;
    const int64_t rows = queries.size();
    const int64_t columns = v_.shape[3];
    const Target scores{scratch[scores_], score_stride_};
    const Target results{row_of(frame, result_, batch, head, queries.begin), result_.strides[2]};
    float* sums = scratch[sums_];
    std::fill_n(scratch[maxima_], rows, -infinity);
    const auto times = [&](Source a, const float* panels, const PanelLayout& layout, Target c, bool accumulate) {
      const GemmArgs args{.extent = {rows, 0},
                          .a = {a.data, a.stride},
                          .panel = panels,
                          .c = {c.data, c.stride},
                          .accumulate = accumulate};
      multiply(kernels.gemm, args, layout, {0, layout.count()}, layout.count());
    };

    for (const KeyBlock& block : blocks_) {
      if (op_.causal && block.keys.begin >= queries.end) break;
      const float* packed = scratch[packed_] + block.offset;
      times({row_of(frame, q_, batch, head, queries.begin), q_.strides[2]}, packed, block.key_layout, scores, false);
      const Source mask =
          mask_ ? Source{row_of(frame, mask_, batch, head, queries.begin) + block.keys.begin, mask_.strides[2]}
                : Source{};
      const int64_t visible = op_.causal ? queries.begin + 1 - block.keys.begin : block.keys.size();
      const bool first = block.keys.begin == 0;
      kernels.attention_weights({{rows, block.keys.size()},
                                 scores,
                                 mask,
                                 visible,
                                 scratch[maxima_],
                                 sums,
                                 first ? Target{} : results,
                                 columns});
      times({scores.data, scores.stride}, packed + block.key_layout.floats(), block.value_layout, results, !first);
    }

    // A query that may see no key gives zeros, as in PyTorch.
    for (int64_t row = 0; row < rows; ++row) sums[row] = sums[row] == 0 ? 0 : 1 / sums[row];
    kernels.binary(BinaryKind::mul, {rows, columns}, {results.data, results.stride, 1}, {sums, 1, 0}, results);
  }

  Attention op_;
  View q_;
  View k_;
  View v_;
  View mask_;
  View result_;
  Split queries_;
  /// The blocks of queries of all the heads that use one key head.
  Split shares_;
  std::vector<KeyBlock> blocks_;
  Slot<float> packed_;
  Slot<float> scores_;
  int64_t score_stride_ = 0;
  Slot<float> maxima_;
  Slot<float> sums_;
};

}  // namespace

View lower(const Attention& op, const Job& job) {
  if (job.inputs[1].shape[2] == 0) return job.planner.scalar(0).broadcast_to(job.shape);
  return add_work(job.planner, "attention", AttentionStep(op, job));
}

}  // namespace taper::cpu
