#include "taper/runtime/values.h"

#include <algorithm>
#include <cstring>

#include "taper/runtime/features.h"

namespace taper::runtime {
namespace {

namespace wire = pte::wire;
using Home = ProgramTensor::Home;
using pte::items;

/// Where empty tensors point, so that no kernel meets a null pointer. It is never read or written.
alignas(8) std::byte nowhere[1];

/// Short lists share blocks of this many items.
constexpr size_t items_per_block = 256;

std::optional<EValue> number_in(const wire::Value& value) {
  if (const auto* number = value.value_as_Int()) return EValue(number->value());
  if (const auto* number = value.value_as_Bool()) return EValue(number->value());
  if (const auto* number = value.value_as_Double()) return EValue(number->value());
  return std::nullopt;
}

/// The elements that the files hold for a tensor, or null if they hold none.
Result<const std::byte*> stored_elements(const wire::Tensor& stored, const pte::StoredType& type,
                                         const LoadContext& context) {
  const wire::TensorExtras* extras = stored.extras();
  const bool external = extras != nullptr && extras->location() == wire::TensorLocation::External;
  if (!external && stored.data_index() == 0) return nullptr;
  if (type.bytes == 0) return nowhere;
  TAPER_CHECK(has_host_features || !external, unsupported, "this runtime takes no named weights");
  TAPER_ASSIGN(const Bytes bytes, external ? context.weights.external_tensor(pte::text_of(extras->name()), type)
                                           : context.file.data_of(stored, type.bytes));
  return bytes.data();
}

/// Uses the elements where they lie if kernels can read them there, and else a copy.
Result<void*> readable_constant(const std::byte* elements, const pte::StoredType& type, Memory& memory) {
  const bool aligned = reinterpret_cast<uintptr_t>(elements) % size_of(type.dtype) == 0;
  if (type.bytes == 0 || (aligned && type.dim_order == nullptr)) return const_cast<std::byte*>(elements);
  TAPER_ASSIGN(const auto copy, memory.array<std::byte>(type.bytes));
  copy_dense(type.view(elements), copy.data());
  return copy.data();
}

}  // namespace

pte::StoredType ProgramTensor::stored_type() const {
  return *pte::StoredType::read(stored->dtype(), stored->sizes(), stored->dim_order());
}

void ProgramTensor::show(const Tensor& source, const Shape& shape) {
  void* elements = source.numel() > 0 ? const_cast<void*>(source.data()) : nowhere;
  Tensor::operator=(Tensor(dtype(), shape, elements, source.bytes()));
  if (source.read_only()) forbid_writes();
}

void ProgramTensor::clear() { Tensor::operator=(Tensor(dtype(), {0}, nowhere, 0)); }

Status Values::load(const wire::Plan& plan, LoadContext& context) {
  plan_ = &plan;
  TAPER_TRY(load_arenas(context));
  const auto& values = items(plan.values());
  const auto is_tensor = [](const wire::Value* value) { return value->value_as_Tensor() != nullptr; };
  TAPER_ASSIGN(slots_, context.memory.array<EValue>(size_t{values.size()} + 1));
  TAPER_ASSIGN(tensors_, context.memory.array<ProgramTensor>(std::count_if(values.begin(), values.end(), is_tensor)));

  ProgramTensor* next_tensor = tensors_.data();
  for (uint32_t index = 0; index < values.size(); ++index) {
    if (const wire::Tensor* stored = values[index]->value_as_Tensor()) {
      TAPER_TRY(load_tensor(*stored, *next_tensor, context).within({"value ", index}));
      slots_[index] = EValue(next_tensor++);
    } else {
      const Result<EValue> value = load_value(*values[index], context);
      TAPER_TRY(value.status().within({"value ", index}));
      slots_[index] = *value;
    }
  }
  return {};
}

Status Values::load_arenas(LoadContext& context) {
  const size_t count = items(plan_->memory_sizes()).size();
  TAPER_TRY(context.count_items(count));
  TAPER_ASSIGN(arenas_, context.memory.array<Arena>(count));
  shared_state_ = context.shared_state;
  for (size_t id = 1; id < count; ++id) {
    if (id == pte::state_memory_id && shared_state_ != nullptr) continue;
    TAPER_ASSIGN(arenas_[id], Arena::allocate(pte::item_at(plan_->memory_sizes(), id), context.memory));
  }
  return {};
}

Status Values::load_tensor(const wire::Tensor& stored, ProgramTensor& tensor, LoadContext& context) {
  TAPER_CHECK(stored.storage_offset() == 0 && stored.layout() == 0, unsupported,
              "tensors must be dense and start at the beginning of their storage");
  TAPER_CHECK(stored.extras() == nullptr || stored.extras()->device_type() == 0, unsupported,
              "the tensor is on another device than the CPU");
  TAPER_ASSIGN(const auto type, pte::StoredType::read(stored.dtype(), stored.sizes(), stored.dim_order()));
  TAPER_CHECK(has_host_features || type.dim_order == nullptr, unsupported, "this runtime takes only row-major tensors");
  TAPER_ASSIGN(const std::byte* elements, stored_elements(stored, type, context));
  tensor.stored = &stored;
  tensor.dim_order = type.dim_order;

  void* data = nullptr;
  if (stored.allocation() != nullptr) {
    TAPER_ASSIGN(data, planned_place(*stored.allocation(), type));
    tensor.home = Home::planned;
    tensor.initial = elements;
  } else if (elements != nullptr) {
    TAPER_ASSIGN(data, readable_constant(elements, type, context.memory));
    tensor.home = Home::constant;
  } else {
    tensor.home = stored.dynamism() == wire::Dynamism::Unbounded ? Home::growing : Home::own;
  }
  static_cast<Tensor&>(tensor) = Tensor(type.dtype, type.shape, data, data != nullptr ? type.bytes : 0);
  if (tensor.home == Home::constant) tensor.forbid_writes();
  return {};
}

Result<std::byte*> Values::planned_place(const wire::Allocation& allocation, const pte::StoredType& type) {
  if (type.bytes == 0) return nowhere;
  const uint32_t id = allocation.memory_id();
  TAPER_CHECK(id > 0 && id < arenas_.size(), invalid_program, "planned memory ", id, " does not exist");
  Arena& arena = id == pte::state_memory_id && shared_state_ != nullptr ? *shared_state_ : arenas_[id];
  const uint64_t offset = uint64_t{allocation.offset_high()} << 32 | allocation.offset_low();
  TAPER_CHECK(offset <= arena.bytes.size() && type.bytes <= arena.bytes.size() - offset, invalid_program, type.bytes,
              " bytes at offset ", offset, " lie outside the ", arena.bytes.size(), " planned bytes");
  TAPER_CHECK(offset % size_of(type.dtype) == 0, invalid_program, "offset ", offset, " is not aligned for ",
              type.dtype);
  arena.used = std::max<size_t>(arena.used, offset + type.bytes);
  return arena.bytes.data() + offset;
}

Result<EValue> Values::load_value(const wire::Value& value, LoadContext& context) {
  if (value.value_as_Null() != nullptr) return EValue();
  if (const std::optional<EValue> number = number_in(value)) return *number;
  if (const auto* text = value.value_as_String()) return EValue(pte::text_of(text->value()));
  TAPER_ASSIGN(const auto list, load_list(value, context));
  return EValue(EValue::List(list));
}

template <class SlotAt>
Result<std::span<EValue*>> Values::list_of(size_t count, LoadContext& context, SlotAt slot_at) {
  TAPER_TRY(context.count_items(count));
  if (count > spare_items_.size()) {
    TAPER_ASSIGN(spare_items_, context.memory.array<EValue*>(std::max(count, items_per_block)));
  }
  const std::span<EValue*> list = spare_items_.first(count);
  spare_items_ = spare_items_.subspan(count);
  for (size_t i = 0; i < count; ++i) {
    TAPER_ASSIGN(list[i], slot_at(i));
  }
  return list;
}

template <class Number, class Item>
Result<std::span<EValue*>> Values::literal_list(const flatbuffers::Vector<Item>* stored, LoadContext& context) {
  TAPER_ASSIGN(const auto numbers, context.memory.array<EValue>(items(stored).size()));
  return list_of(numbers.size(), context, [&](size_t i) -> Result<EValue*> {
    numbers[i] = EValue(static_cast<Number>(pte::item_at(stored, i)));
    return &numbers[i];
  });
}

Result<std::span<EValue*>> Values::load_list(const wire::Value& value, LoadContext& context) {
  if (const auto* list = value.value_as_TensorList()) return slots(pte::span_of(list->items()), context);
  if (const auto* list = value.value_as_DoubleList()) return literal_list<double>(list->items(), context);
  if (const auto* list = value.value_as_BoolList()) return literal_list<bool>(list->items(), context);
  if (const auto* list = value.value_as_IntList()) {
    return list_of(items(list->items()).size(), context,
                   [&](size_t i) { return slot(pte::item_at(list->items(), i)); });
  }
  const auto* list = value.value_as_OptionalTensorList();
  TAPER_CHECK(list, unsupported, "values of kind ", static_cast<int>(value.value_type()), " are not supported");
  const std::span<const int32_t> indices = pte::span_of(list->items());
  return list_of(indices.size(), context,
                 [&](size_t i) { return indices[i] == -1 ? &slots_.back() : slot(indices[i]); });
}

Result<EValue*> Values::slot(int64_t index) {
  TAPER_CHECK(pte::has_index(plan_->values(), index), invalid_program, "value ", index, " does not exist");
  return &slots_[index];
}

Result<std::span<EValue*>> Values::slots(std::span<const int32_t> indices, LoadContext& context) {
  return list_of(indices.size(), context, [&](size_t i) { return slot(indices[i]); });
}

Status Values::place_the_rest(Memory& memory) {
  const auto is_view = [](const ProgramTensor& tensor) { return tensor.home == Home::view; };
  TAPER_ASSIGN(views_, memory.array<ProgramTensor*>(std::count_if(tensors_.begin(), tensors_.end(), is_view)));
  ProgramTensor** next_view = views_.data();
  for (ProgramTensor& tensor : tensors_) {
    if (tensor.home == Home::constant || tensor.home == Home::planned) continue;
    const Shape stored_shape = tensor.shape();
    tensor.clear();
    if (tensor.is_unplaced()) tensor.allow_growth(memory);
    if (tensor.home == Home::own) TAPER_TRY(tensor.resize(stored_shape));
    if (tensor.home == Home::view) *next_view++ = &tensor;
  }
  return {};
}

void Values::reset_tensors() {
  for (Arena& arena : arenas_) arena.zero();
  for (ProgramTensor& tensor : tensors_) {
    if (tensor.home == Home::own) std::memset(tensor.data(), 0, tensor.capacity());
    if (tensor.initial != nullptr) copy_dense(tensor.stored_type().view(tensor.initial), tensor.data());
  }
}

void Values::reset_numbers() {
  const auto& values = items(plan_->values());
  for (uint32_t index = 0; index < values.size(); ++index) {
    if (const std::optional<EValue> number = number_in(*values[index])) slots_[index] = *number;
  }
}

void Values::forget_views() {
  for (ProgramTensor* view : views_) view->clear();
}

}  // namespace taper::runtime
