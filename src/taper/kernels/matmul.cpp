// Matrix products and pairwise distances.

#include <cmath>

#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/drivers/product.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

Status check_factors(const View& left, const View& right, int rank) {
  TAPER_EXPECT(left.rank() == rank && right.rank() == rank && left.shape[rank - 1] == right.shape[rank - 2] &&
                   (rank == 2 || left.shape[0] == right.shape[0]),
               "cannot multiply ", left.shape, " by ", right.shape);
  return {};
}

Status addmm(const View& self, const View& left, const View& right, Scalar beta, Scalar alpha, Output out,
             Scratch scratch) {
  TAPER_TRY(check_factors(left, right, 2));
  TAPER_ASSIGN(const View result, out.resize({left.shape[0], right.shape[1]}));
  TAPER_ASSIGN(const Matrix addend, self.broadcast(result.shape));
  return multiply({Matrix(left), Matrix(right), left.shape[1], &addend, alpha, beta}, result, scratch);
}

Status mm(const View& left, const View& right, Output out, Scratch scratch) {
  return addmm(zeros({}), left, right, 0.0, 1.0, out, scratch);
}

Status bmm(const View& left, const View& right, Output out, Scratch scratch) {
  TAPER_TRY(check_factors(left, right, 3));
  TAPER_ASSIGN(const View result, out.resize({left.shape[0], left.shape[1], right.shape[2]}));
  for (int64_t i = 0; result.numel() > 0 && i < result.shape[0]; ++i) {
    TAPER_TRY(
        multiply({Matrix(left.select(0, i)), Matrix(right.select(0, i)), left.shape[2]}, result.select(0, i), scratch));
  }
  return {};
}

Status linear(const View& input, const View& weight, const Tensor* bias, Output out, Scratch scratch) {
  const int last = input.rank() - 1;
  TAPER_EXPECT(last >= 0 && weight.rank() == 2 && input.shape[last] == weight.shape[1],
               "cannot apply a weight of shape ", weight.shape, " to ", input.shape);
  TAPER_ASSIGN(const View result, out.resize(*spliced(input.shape, last, last + 1, {weight.shape[0]})));
  const View rows = input.reshape({input.shape.product(0, last), weight.shape[1]});
  const View flat = result.reshape({rows.shape[0], weight.shape[0]});
  TAPER_ASSIGN(const Matrix addend, bias != nullptr ? View(*bias).broadcast(flat.shape) : zeros(flat.shape));
  return multiply({Matrix(rows), Matrix(weight.permute({1, 0})), weight.shape[1], &addend}, flat, scratch);
}

/// The p-norm of the difference of the next `length` elements.
double distance(Reader<double>& a, Reader<double>& b, int64_t length, double p) {
  double total = 0;
  for (int64_t i = 0; i < length; ++i) {
    const double gap = std::abs(a.next() - b.next());
    total = p == infinity ? maximum(total, gap) : total + (p == 0 ? gap != 0 : p == 2 ? gap * gap : std::pow(gap, p));
  }
  return p == 0 || p == infinity ? total : std::pow(total, 1 / p);
}

Status cdist(const View& a, const View& b, double p, Unused /*compute_mode*/, Output out) {
  TAPER_EXPECT(a.rank() >= 2 && b.rank() >= 2 && a.shape[a.rank() - 1] == b.shape[b.rank() - 1],
               "cannot measure distances between ", a.shape, " and ", b.shape);
  TAPER_ASSIGN(const Shape rows, spliced(a.shape, a.rank() - 1, a.rank() - 1, {1}));
  TAPER_ASSIGN(const Shape columns, spliced(b.shape, b.rank() - 2, b.rank() - 2, {1}));
  TAPER_ASSIGN(const Shape pairs, broadcast_shapes(rows, columns));
  const int last = pairs.rank() - 1;
  TAPER_ASSIGN(const View result, out.resize(sizes_on(pairs, ~axis_bit(last))));
  Reader<double> left(*a.reshape(rows).broadcast(pairs));
  Reader<double> right(*b.reshape(columns).broadcast(pairs));
  for (int64_t i = 0; i < result.numel(); ++i) store(result, i, distance(left, right, pairs[last], p));
  return {};
}

Status pdist(const View& self, double p, Output out) {
  TAPER_EXPECT(self.rank() == 2, "expected a matrix, found ", self.shape);
  const int64_t rows = self.shape[0];
  TAPER_ASSIGN(const View result, out.resize({rows < 2 ? 0 : times(rows, rows - 1) / 2}));
  Writer<double> writer(result);
  for (int64_t i = 0; i + 1 < rows; ++i) {
    Reader<double> row(self.select(0, i));
    Reader<double> later(self.narrow(0, i + 1, rows - i - 1));
    for (int64_t j = i + 1; j < rows; ++j) writer.put(distance(row, later, self.shape[1], p));
  }
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                               \
  KERNEL(aten, _cdist_forward, out, run<cdist>)           \
  KERNEL(aten, _pdist_forward, out, run<pdist>)           \
  KERNEL(aten, addmm, out, run<addmm>, product_scratch)   \
  KERNEL(aten, bmm, out, run<bmm>, product_scratch)       \
  KERNEL(aten, linear, out, run<linear>, product_scratch) \
  KERNEL(aten, mm, out, run<mm>, product_scratch)

TAPER_KERNEL_FAMILY(matmul_kernels, TAPER_TABLE)

}  // namespace taper::kernels
