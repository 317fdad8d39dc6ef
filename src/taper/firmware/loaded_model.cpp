#include "taper/firmware/loaded_model.h"

#include <algorithm>
#include <memory>

#include "taper/firmware/backend.h"
#include "taper/runtime/create.h"

namespace taper::firmware {
namespace {

constexpr size_t narrow_kernel_size = 16;
static_assert(sizeof(void*) != 4 || sizeof(kernels::Kernel) == narrow_kernel_size);

template <class T>
size_t length_of(const T* const* list) {
  size_t count = 0;
  while (list[count] != nullptr) ++count;
  return count;
}

/// Points `table` at `count` default values, unless there is no room.
template <class T>
bool make_table(std::span<T>& table, size_t count, size_t narrow_item_bytes, Allocator& allocator) {
  if (count == 0) return true;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
  auto* items = static_cast<T*>(allocator.allocate_table(count * sizeof(T), count * narrow_item_bytes, alignof(T)));
  if (items == nullptr) return false;
  std::uninitialized_value_construct_n(items, count);
  table = {items, count};
  return true;
}

Status bind(const taper_firmware_tensor& given, const runtime::ProgramTensor& declared, Tensor& tensor) {
  TAPER_CHECK(given.sizes == nullptr || given.rank <= max_rank, invalid_argument, "it has ", given.rank, " dimensions");
  const Shape shape = given.sizes != nullptr ? Shape({given.sizes, given.rank}) : declared.stored_type().shape;
  TAPER_CHECK(shape.checked_bytes(size_of(declared.dtype())) == given.bytes, invalid_argument, given.bytes,
              " bytes are not a ", declared.dtype(), " tensor of the shape ", shape);
  TAPER_CHECK(given.data != nullptr || given.bytes == 0, invalid_argument, "its data is null");
  tensor = Tensor(declared.dtype(), shape, const_cast<void*>(given.data), given.bytes);
  return {};
}

bool is_tensor(const EValue& value) { return value.kind() == EValue::Kind::tensor; }

}  // namespace
}  // namespace taper::firmware

using namespace taper;            // NOLINT(google-build-using-namespace): C has no namespaces, so the class is in none.
using namespace taper::firmware;  // NOLINT(google-build-using-namespace)

Result<taper_firmware*> taper_firmware::load(const taper_firmware_model& model, Allocator& allocator) {
  std::span<kernels::Kernel> kernels;
  std::span<runtime::DelegateLoader*> loaders;
  bool has_room = make_table(kernels, length_of(model.kernels), narrow_kernel_size, allocator) &&
                  make_table(loaders, length_of(model.backends), narrow_size_of<void*>(), allocator);
  for (size_t i = 0; i < kernels.size(); ++i) kernels[i] = model.kernels[i]->kernel;
  for (size_t i = 0; has_room && i < loaders.size(); ++i) {
    loaders[i] = model.backends[i]->create(model, allocator);
    has_room = loaders[i] != nullptr;
  }
  auto* loaded = has_room ? runtime::create<taper_firmware>(allocator, allocator, kernels, loaders) : nullptr;
  TAPER_CHECK(loaded, out_of_memory, "no memory for the runtime's own tables");

  const Status status = loaded->prepare(std::as_bytes(std::span(model.program, model.program_bytes)));
  loaded->loan_.end();
  if (status.ok()) return loaded;
  std::destroy_at(loaded);
  return status;
}

Status taper_firmware::prepare(Bytes program) {
  TAPER_ASSIGN(const auto file, pte::ProgramFile::open(program));
  TAPER_TRY(program_.load(file));
  size_t most = 0;
  for (const runtime::Method& method : program_.methods()) most = std::max(most, method.declared_inputs().size());
  TAPER_CHECK(make_table(inputs_, most, narrow_size_of<Input>(), loan_) &&
                  make_table(arguments_, most, narrow_size_of<EValue>(), loan_),
              out_of_memory, "no memory to describe the inputs");
  return {};
}

Status taper_firmware::run(const char* method_name, std::span<const taper_firmware_tensor> inputs) {
  outputs_ = {};
  runtime::Method* method = method_name != nullptr ? program_.find_method(method_name) : program_.methods().data();
  TAPER_CHECK(method, invalid_argument, "there is no method '", method_name != nullptr ? method_name : "", "'");
  // The export fixed the inputs that are not tensors.
  const std::span<const EValue> declared = method->declared_inputs();
  const size_t wanted = std::count_if(declared.begin(), declared.end(), is_tensor);
  TAPER_CHECK(inputs.size() == wanted, invalid_argument, "expected ", wanted, " inputs, found ", inputs.size());
  for (size_t i = 0, given = 0; i < declared.size(); ++i) {
    arguments_[i] = is_tensor(declared[i]) ? EValue(&inputs_[i].tensor) : declared[i];
    if (!is_tensor(declared[i])) continue;
    TAPER_TRY(
        bind(inputs[given], runtime::ProgramTensor::in(declared[i]), inputs_[i].tensor).within({"input ", given}));
    ++given;
  }
  TAPER_TRY(method->call(arguments_.first(declared.size())));
  outputs_ = method->outputs();
  return {};
}
