#include "taper/runtime/delegate_call.h"

#include <algorithm>

#include "taper/runtime/features.h"
#include "taper/runtime/values.h"

namespace taper::runtime {
namespace {

bool is_reordered(const EValue* arg) {
  return arg->kind() == EValue::Kind::tensor && ProgramTensor::in(*arg).dim_order != nullptr;
}

/// `tensor` with axis `order[i]` at position i or, going `back`, with axis i at position `order[i]`.
StridedView permuted(const Tensor& tensor, const uint8_t* order, bool back) {
  const Shape strides = tensor.shape().contiguous_strides();
  StridedView view{tensor.dtype(), tensor.shape(), strides, tensor.data()};
  for (int i = 0; i < tensor.rank(); ++i) {
    const int from = back ? i : order[i];
    const int to = back ? order[i] : i;
    view.shape[to] = tensor.size(from);
    view.strides[to] = strides[from];
  }
  return view;
}

Status copy_permuted(const Tensor& from, Tensor& to, const uint8_t* order, int rank, bool back) {
  TAPER_CHECK(from.rank() == rank && from.dtype() == to.dtype(), invalid_program,
              "a channels-last argument changed its rank or dtype");
  const StridedView view = permuted(from, order, back);
  TAPER_TRY(to.resize(view.shape));
  copy_dense(view, to.data());
  return {};
}

}  // namespace

std::optional<std::string_view> CompileSpecs::find(std::string_view key) const {
  if (stored_ == nullptr) return std::nullopt;
  for (const pte::wire::CompileSpec* spec : pte::items(stored_->compile_specs())) {
    const Bytes value = pte::bytes_of(spec->value());
    if (pte::text_of(spec->key()) == key) return {{reinterpret_cast<const char*>(value.data()), value.size()}};
  }
  return std::nullopt;
}

DelegateLoader* find_loader(std::span<DelegateLoader* const> loaders, std::string_view id) {
  for (DelegateLoader* loader : loaders) {
    if (loader->id() == id) return loader;
  }
  return nullptr;
}

Status DelegateCall::load(const pte::wire::Delegate& stored, LoadedDelegate& loaded, EValue::List args,
                          LoadContext& context) {
  args_ = args;
  if (has_host_features) TAPER_TRY(reorder_arguments(context.memory));
  if (loaded.delegate == nullptr) {
    const bool static_shapes = std::all_of(args.begin(), args.end(), [](const EValue* arg) {
      return arg->kind() != EValue::Kind::tensor || ProgramTensor::in(*arg).is_static();
    });
    TAPER_ASSIGN(const Bytes blob, context.file.blob_of(stored));
    loaded.loader = find_loader(context.environment.loaders, pte::text_of(stored.id()));
    const DelegateSource source{blob, context.weights, args_, static_shapes, CompileSpecs(stored)};
    TAPER_ASSIGN(loaded.delegate, loaded.loader->load(source, context.environment.allocator));
  }
  delegate_ = loaded.delegate;
  return {};
}

Status DelegateCall::reorder_arguments(Memory& memory) {
  TAPER_ASSIGN(reordered_, memory.array<Reordered>(std::count_if(args_.begin(), args_.end(), is_reordered)));
  if (reordered_.empty()) return {};
  TAPER_ASSIGN(const auto args, memory.array<EValue*>(args_.size()));
  Reordered* next = reordered_.data();
  for (size_t i = 0; i < args.size(); ++i) {
    args[i] = args_[i];
    if (!is_reordered(args[i])) continue;
    const ProgramTensor& tensor = ProgramTensor::in(*args[i]);
    *next = {args[i], tensor.dim_order, tensor.rank(), Tensor(tensor.dtype(), {0}, nullptr, 0), EValue(&next->copy)};
    next->copy.allow_growth(memory);
    TAPER_TRY(next->copy.resize(permuted(tensor, tensor.dim_order, /*back=*/false).shape));
    args[i] = &(next++)->slot;
  }
  args_ = args;
  return {};
}

Status DelegateCall::run(Tracer* tracer) {
  if (!has_host_features) return delegate_->run(args_, tracer);
  // The file does not say which arguments are the outputs, so each is copied both ways.
  for (Reordered& arg : reordered_) {
    TAPER_CHECK(arg.source->kind() == EValue::Kind::tensor, invalid_program, "an argument is no longer a tensor");
    TAPER_TRY(copy_permuted(arg.source->tensor(), arg.copy, arg.dim_order, arg.rank, /*back=*/false));
  }
  TAPER_TRY(delegate_->run(args_, tracer));
  for (Reordered& arg : reordered_) {
    if (arg.source->tensor().read_only()) continue;
    TAPER_TRY(copy_permuted(arg.copy, arg.source->tensor(), arg.dim_order, arg.rank, /*back=*/true));
  }
  return {};
}

}  // namespace taper::runtime
