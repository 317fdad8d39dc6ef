#include "taper/kernels/drivers/arguments.h"

namespace taper::kernels {
namespace {

using Kind = EValue::Kind;

constexpr const char* kind_names[] = {"None", "an int", "a bool", "a float", "a string", "a tensor", "a list"};

bool within_extent(const Shape& shape) {
  for (int64_t size : shape) {
    if (size > max_extent) return false;
  }
  return true;
}

Status check_value(const EValue& value, uint8_t kinds, bool written) {
  // The last kind of a set names it best: a tensor rather than None, a float rather than an int.
  TAPER_CHECK(kinds & kind_set(value.kind()), invalid_program, "expected ", kind_names[31 - __builtin_clz(kinds)],
              ", found ", kind_names[static_cast<int>(value.kind())]);
  if (value.kind() != Kind::tensor || written) return {};
  const Tensor& tensor = value.tensor();
  TAPER_CHECK(tensor.bytes() <= tensor.capacity(), invalid_program, "the tensor is read before it has any data");
  TAPER_EXPECT(within_extent(tensor.shape()), "the shape ", tensor.shape(), " is too large");
  return {};
}

Status check_argument(const EValue& value, Expected expected) {
  TAPER_TRY(check_value(value, expected.kinds, expected.written));
  if (value.kind() != Kind::list) return {};
  TAPER_CHECK(!expected.short_list || value.list().size() <= max_rank, unsupported, "expected at most ", max_rank,
              " items, found ", value.list().size());
  for (const EValue* item : value.list()) {
    TAPER_TRY(check_value(*item, expected.item_kinds, expected.written));
    if (item->kind() != Kind::integer) continue;
    TAPER_EXPECT(item->integer() >= -max_extent && item->integer() <= max_extent, item->integer(), " is too large");
  }
  return {};
}

/// How many of `values` are `tensor` itself or, if it `moves`, lie in its memory.
int count_users(EValue::List values, const Tensor& tensor, bool moves) {
  const auto address = [](const Tensor& of) { return reinterpret_cast<uintptr_t>(of.data()); };
  int users = 0;
  for (const EValue* value : values) {
    if (value->kind() == Kind::list) users += count_users(value->list(), tensor, moves);
    if (value->kind() != Kind::tensor) continue;
    const Tensor& other = value->tensor();
    const bool inside = other.numel() > 0 && address(other) - address(tensor) < tensor.capacity();
    users += &other == &tensor || (moves && inside) ? 1 : 0;
  }
  return users;
}

}  // namespace

Scalar::Scalar(const EValue& value) : Scalar(value.kind() == Kind::integer ? value.integer() : 0) {
  if (value.kind() == Kind::real) *this = Scalar(value.real());
  if (value.kind() == Kind::boolean) {
    dtype_ = DType::boolean;
    boolean_ = value.boolean();
  }
}

Result<View> Output::resize(const Shape& shape) const {
  const std::optional<size_t> bytes = shape.checked_bytes(size_of(dtype()));
  TAPER_EXPECT(bytes && within_extent(shape), "no tensor can have the shape ", shape);
  const bool moves = *bytes > tensor_->capacity();
  TAPER_EXPECT((!moves && shape == tensor_->shape()) || count_users(arguments_, *tensor_, moves) == 1,
               "an output that shares memory with another argument cannot change from ", tensor_->shape(), " to ",
               shape);
  TAPER_TRY(tensor_->resize(shape));
  return View(*tensor_);
}

Status Output::assign(const View& source) const {
  TAPER_ASSIGN(const View target, resize(source.shape));
  copy(source, target);
  return {};
}

Result<void*> Scratch::take_bytes(size_t bytes) {
  const size_t skipped = -reinterpret_cast<uintptr_t>(bytes_.data()) % 8;
  TAPER_CHECK(skipped + bytes <= bytes_.size(), out_of_memory, "needs ", bytes, " more bytes of scratch, found ",
              bytes_.size());
  void* block = bytes_.subspan(skipped).data();
  bytes_ = bytes_.subspan(skipped + bytes);
  return block;
}

size_t longest_axis(EValue::List args, size_t index) {
  if (index >= args.size() || args[index]->kind() != Kind::tensor) return 0;
  int64_t longest = 1;
  for (int64_t size : args[index]->tensor().shape()) longest = clamped(size, longest, max_extent);
  return static_cast<size_t>(longest);
}

Shape shape_from(EValue::List items) {
  Shape shape;
  for (const EValue* item : items) shape.push_back(item->integer());
  return shape;
}

Status check_arguments(EValue::List args, std::span<const Expected> expected) {
  TAPER_CHECK(args.size() == expected.size() || args.size() == expected.size() + 1, invalid_program, "expected ",
              expected.size(), " arguments and a slot for the result, found ", args.size(), " in all");
  for (size_t index = 0; index < expected.size(); ++index) {
    const Status status = check_argument(*args[index], expected[index]);
    if (!status.ok()) return status.within({"argument ", index});
  }
  return {};
}

}  // namespace taper::kernels
