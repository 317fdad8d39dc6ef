#include "taper/cpu/steps/product.h"

#include "taper/cpu/machine.h"
#include "taper/cpu/steps/copy.h"

namespace taper::cpu {
namespace {

/// A product cut into tasks, each some rows by some panels of one matrix.
struct Tiling {
  Split rows;
  Split panels;
  /// Whether consecutive tasks share panels rather than rows. A thread gets consecutive tasks, so each reads only its
  /// part of the larger operand.
  bool by_panels;

  int64_t tasks() const { return rows.parts * panels.parts; }
};

Tiling tile(const Product& product, const Planner& planner) {
  const int threads = planner.threads();
  const PanelLayout& layout = product.layout();
  const int64_t columns = layout.columns({0, layout.count()}).size();
  // A block of a and one of c take about a quarter of the cache each. Below 48 rows, fetching a panel would take longer
  // than using it.
  const int64_t quarter = cache_floats() / 4;
  const int64_t block_columns = std::min<int64_t>(columns, 256);
  const int64_t longest = std::max({std::min(layout.depth(), max_pass_depth), block_columns, int64_t{128}});
  Tiling tiling{Split::at_most(product.rows(), std::max<int64_t>(quarter / longest, 72)),
                Split::at_most(layout.count(), divide_up(block_columns, layout.widest())), columns > product.rows()};

  constexpr uint64_t flops_worth_sharing = 1 << 17;
  if (product.flops(planner.kernels()) >= flops_worth_sharing && product.batches() % threads != 0) {
    Split& shared = tiling.by_panels ? tiling.panels : tiling.rows;
    shared.parts = std::min(shared.count, round_up(shared.parts, threads));
  }
  return tiling;
}

struct ProductStep {
  Product product;
  Matrices c;
  int64_t row_length;
  Tiling tiling;
  Slot<int64_t> a_rows;
  Slot<int64_t> c_rows;
  /// Of one panel of an integer product.
  Slot<float> sums;

  void operator()(const Frame& frame) const {
    frame.parallel(product.batches() * tiling.tasks(), [&](int64_t task, Scratch scratch) {
      const int64_t block = task % tiling.tasks();
      const int64_t row_block = tiling.by_panels ? block % tiling.rows.parts : block / tiling.panels.parts;
      const Range panels = tiling.panels[tiling.by_panels ? block / tiling.rows.parts : block % tiling.panels.parts];
      const bool more_rows = row_block + 1 < tiling.rows.parts;
      int64_t next = panels.end;
      if (more_rows && tiling.by_panels) next = panels.begin;
      if (more_rows && !tiling.by_panels) next %= tiling.panels.count;
      run(frame, scratch, task / tiling.tasks(), tiling.rows[row_block], panels, next);
    });
  }

  /// The row and the column of the whole result where a block starts.
  std::pair<int64_t, int64_t> corner(int64_t batch, int64_t row, int64_t column) const {
    const int64_t offset = c.batches[batch] + column;
    return {offset / row_length + row, offset % row_length};
  }

  void run(const Frame& frame, Scratch scratch, int64_t batch, Range rows, Range panels, int64_t next) const {
    GemmArgs args = product.arguments(frame, batch, rows, scratch[a_rows]);
    const PanelLayout& layout = product.layout();
    if (const Epilogue* epilogue = product.epilogue()) {
      const Range columns = layout.columns(panels);
      const auto [row, column] = corner(batch, rows.begin, columns.begin);
      args.c = locate_rows(frame.at(c.start) + c.batches[batch] + columns.begin, c.rows, rows, scratch[c_rows]);
      args.bias = product.bias(frame, column);
      args.addend = epilogue->addend(frame, row, column);
      multiply(product.kernel(frame), args, layout, panels, next);
      return epilogue->apply_rest(frame, row, column, {rows.size(), columns.size()}, {args.c.data, row_length});
    }
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const Range columns = layout.columns(panel);
      const auto [row, column] = corner(batch, rows.begin, columns.begin);
      args.c = {scratch[sums], layout.width(panel)};
      args.bias = product.bias(frame, column);
      multiply(product.kernel(frame), args, layout, {panel, panel + 1}, panel + 1 < panels.end ? panel + 1 : next);
      product.rescaler()->store(frame, row, column, {rows.size(), columns.size()}, {args.c.data, args.c.stride},
                                c.start);
    }
  }
};

Epilogue row_major_epilogue(const Job& job) {
  return {job.planner, job.tail, job.shape, row_major(job.shape.rank()), Epilogue::Addend::supported};
}

}  // namespace

Product::Product(const Matrices& a, const Panels& b, const Indexer& b_batches, Ref bias,
                 std::variant<Epilogue, Rescaler> ending)
    : a_(a), b_(b), b_batches_(b_batches), bias_(bias), ending_(std::move(ending)) {
  // With no depth, `a` has no memory to point into.
  if (a.columns.count() == 0) a_ = Matrices({{}, DType::f32, {batches(), rows(), 0}, {0, 0, 0}}, 1, 1);
  if (a.columns.stride() == 1) return;
  a_columns_.resize(a.columns.count());
  a.columns.fill(0, a.columns.count(), a_columns_.data());
}

uint64_t Product::flops(const Kernels& kernels) const {
  const int64_t depth = layout().depth() * (rescaler() != nullptr ? kernels.dot.word_depth : 1);
  return uint64_t{2} * batches() * rows() * layout().columns({0, layout().count()}).size() * depth;
}

GemmArgs Product::arguments(const Frame& frame, int64_t batch, Range rows, int64_t* row_offsets) const {
  return {.extent = {rows.size(), 0},
          .a = locate_rows<const float>(frame.at(a_.start) + a_.batches[batch], a_.rows, rows, row_offsets),
          .a_columns = a_columns_.empty() ? nullptr : a_columns_.data(),
          .panel = frame.at(b_.start) + b_batches_[batch] * layout().floats(),
          .clamp = epilogue() != nullptr ? epilogue()->clamp() : Clamp{}};
}

void add_product(Planner& planner, std::string_view kernel, Product product, const Matrices& c, int64_t row_length) {
  const Tiling tiling = tile(product, planner);
  const uint64_t flops = product.flops(planner.kernels());
  const Slot<float> sums = planner.scratch<float>(tiling.rows.largest() * product.layout().widest());
  const auto row_offsets = [&] { return planner.scratch<int64_t>(tiling.rows.largest()); };
  planner.add_step(kernel, flops,
                   ProductStep{std::move(product), c, row_length, tiling, row_offsets(), row_offsets(), sums});
}

View lower(const Linear& /*op*/, const Job& job) {
  if (job.inputs[1].is_int4_weights()) return lower_int4_linear(job);
  if (!job.inputs[1].is_plain()) return lower_integer_linear(job);
  Planner& planner = job.planner;
  const View& weight = job.inputs[1];
  const int row_axes = job.shape.rank() - 1;
  const View x = with_dense_rows(planner, job.inputs[0]);
  const Panels panels = pack_panels(planner, weight.broadcast_to({1, weight.shape[0], weight.shape[1]}));
  Product product({x, 0, row_axes}, panels, {}, dense(planner, job.optional_input(2)).start, row_major_epilogue(job));
  const View result = planner.allocate(job.shape);
  add_product(planner, "linear", std::move(product), {result, 0, row_axes}, weight.shape[0]);
  return result;
}

View lower(const MatMul& /*op*/, const Job& job) {
  Planner& planner = job.planner;
  const View& b = job.inputs[1];
  const int batch_axes = job.shape.rank() - 2;
  const int64_t depth = b.shape[b.rank() - 2];
  const int64_t columns = b.shape[b.rank() - 1];
  const Shape batch(job.shape.span().first(batch_axes));
  const Shape b_batch(b.shape.span().first(b.rank() - 2));

  Shape a_shape = job.shape;
  a_shape[batch_axes + 1] = depth;
  const View a = with_dense_rows(planner, job.inputs[0]).broadcast_to(a_shape);
  const Panels panels =
      pack_panels(planner, reshaped(planner, b, {b_batch.numel(), depth, columns}).permuted({0, 2, 1}));
  const View b_numbers = View{{}, DType::f32, b_batch, b_batch.contiguous_strides()}.broadcast_to(batch);

  // With one right-hand side, the batch is just more rows.
  const int separate = b_batch.numel() == 1 ? 0 : batch_axes;
  const int row_axes = batch_axes + 1 - separate;
  Product product({a, separate, row_axes}, panels, {b_numbers, 0, separate}, {}, row_major_epilogue(job));
  const View result = planner.allocate(job.shape);
  add_product(planner, "matmul", std::move(product), {result, separate, row_axes}, columns);
  return result;
}

}  // namespace taper::cpu
