#include "taper/backends/cortex_m/run/loader.h"

#include <algorithm>

#include "taper/runtime/create.h"

namespace taper::backends::cortex_m {
namespace {

/// Done at each call too, since a damaged program can put other tensors in the same slots.
Status check_arguments(const Blob& blob, EValue::List args) {
  const auto is_tensor = [](const EValue* arg) { return arg->kind() == EValue::Kind::tensor; };
  TAPER_CHECK(args.size() == blob.header().arguments && std::all_of(args.begin(), args.end(), is_tensor),
              invalid_program, "the Cortex-M blob takes ", blob.header().arguments, " tensors");
  for (const Step& step : blob.steps()) {
    for (const Place& place : {step.inputs[0], step.inputs[1], step.result, step.scratch, step.provenance.place}) {
      TAPER_CHECK(place.argument == Place::in_blob || lies_within(place, args[place.argument]->tensor().bytes()),
                  invalid_program, "argument ", place.argument, " is too small for the Cortex-M blob");
    }
  }
  return {};
}

class Delegate final : public runtime::Delegate {
 public:
  static constexpr size_t narrow_size = 20;

  Delegate(const Blob& blob, Kernels kernels, Allocator& allocator)
      : blob_(blob), kernels_(kernels), allocator_(allocator) {}

  Status run(EValue::List args, runtime::Tracer* tracer) override {
    TAPER_TRY(check_arguments(blob_, args));
    for (size_t i = blob_.header().inputs; i < args.size(); ++i)
      TAPER_TRY(args[i]->tensor().resize(args[i]->tensor().shape()));
    for (const Step& step : blob_.steps()) {
      const Kernel& kernel = *find_kernel(kernels_, step.kernel);
      if (tracer != nullptr) tracer->begin_step();
      kernel.run(blob_.bytes.data() + step.parameters.offset,
                 {{start(step.inputs[0], args), start(step.inputs[1], args)},
                  start(step.result, args),
                  start(step.scratch, args)});
      if (tracer != nullptr) report(kernel, step.provenance, args, *tracer);
    }
    return {};
  }

  void release() { allocator_.release(this); }

 private:
  /// `Blob::read` has seen to it that nothing in the blob is written.
  int8_t* start(const Place& place, EValue::List args) const {
    void* whole = place.argument == Place::in_blob ? const_cast<std::byte*>(blob_.bytes.data())
                                                   : args[place.argument]->tensor().data();
    return static_cast<int8_t*>(whole) + place.offset;
  }

  /// Not inlined, so that a call without a tracer does not need its stack.
  [[gnu::noinline]] void report(const Kernel& kernel, const Provenance& provenance, EValue::List args,
                                runtime::Tracer& tracer) const {
    const auto& nodes = provenance.nodes;
    tracer.end_step({kernel.name, {nodes.begin(), std::find(nodes.begin(), nodes.end(), Provenance::none)}});
    if (provenance.value == Provenance::none || !tracer.wants_values()) return;
    StridedView view{.dtype = DType::i8, .data = start(provenance.place, args)};
    for (int axis = max_axes - provenance.rank; axis < max_axes; ++axis) {
      view.shape.push_back(provenance.sizes[axis]);
      view.strides.push_back(provenance.strides[axis]);
    }
    tracer.value(provenance.value, view);
  }

  Blob blob_;
  Kernels kernels_;
  Allocator& allocator_;
};

}  // namespace

Result<runtime::Delegate*> Loader::load(const runtime::DelegateSource& source, Allocator& allocator) {
  TAPER_ASSIGN(const Blob blob, Blob::read(source.blob));
  for (size_t index = 0; index < blob.steps().size(); ++index) {
    const Step& step = blob.steps()[index];
    const Kernel* kernel = find_kernel(kernels_, step.kernel);
    TAPER_CHECK(kernel, unsupported, "this runtime lacks Cortex-M kernel number ", static_cast<uint32_t>(step.kernel));
    TAPER_CHECK(kernel->fits(step, source.blob.data() + step.parameters.offset), invalid_program,
                "the Cortex-M blob is damaged: the sizes of step ", index, " (", kernel->name, ") do not agree");
  }
  TAPER_CHECK(source.static_shapes, invalid_program, "the Cortex-M back end has no dynamic sizes");
  TAPER_TRY(check_arguments(blob, source.args));
  runtime::Delegate* delegate = runtime::create<Delegate>(allocator, blob, kernels_, allocator);
  TAPER_CHECK(delegate, out_of_memory, "no memory for a Cortex-M delegate");
  return delegate;
}

void Loader::unload(runtime::Delegate* delegate) { static_cast<Delegate*>(delegate)->release(); }

}  // namespace taper::backends::cortex_m
