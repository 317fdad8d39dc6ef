#include "taper/backends/arm/ethos_u/loader.h"

#include <cstring>

#include "taper/runtime/create.h"

namespace taper::backends::ethos_u {
namespace {

bool is_aligned(Bytes bytes) { return reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0; }

Status check_arguments(const Stream& stream, EValue::List args) {
  const size_t inputs = stream.inputs.size();
  TAPER_CHECK(args.size() == inputs + stream.outputs.size(), invalid_program, "the call has ", args.size(),
              " arguments, and the stream ", inputs + stream.outputs.size());
  for (size_t i = 0; i < args.size(); ++i) {
    const Placement place = i < inputs ? stream.inputs[i] : stream.outputs[i - inputs];
    TAPER_CHECK(args[i]->kind() == EValue::Kind::tensor &&
                    static_cast<int64_t>(size_of(args[i]->tensor().dtype())) == place.element_size &&
                    static_cast<int64_t>(args[i]->tensor().bytes()) == place.bytes(),
                invalid_program, "argument ", i, " is not the tensor of ", place.bytes(), " bytes that the stream has");
  }
  return {};
}

class NpuDelegate final : public runtime::Delegate {
 public:
  static constexpr size_t narrow_size = 64;

  NpuDelegate(const Stream& stream, Driver& driver, const Memory& memory, Allocator& allocator)
      : stream_(stream), driver_(driver), memory_(memory), allocator_(allocator) {}

  Status run(EValue::List args, runtime::Tracer* /*tracer*/) override {
    TAPER_TRY(check_arguments(stream_, args));
    for (size_t i = 0; i < stream_.inputs.size(); ++i) {
      const Tensor& input = args[i]->tensor();
      std::memcpy(&memory_.scratch[stream_.inputs[i].offset], input.data(), input.bytes());
    }
    TAPER_TRY(driver_.invoke(stream_, memory_));
    for (size_t i = 0; i < stream_.outputs.size(); ++i) {
      Tensor& output = args[stream_.inputs.size() + i]->tensor();
      TAPER_TRY(output.resize(output.shape()));
      std::memcpy(output.data(), &memory_.scratch[stream_.outputs[i].offset], output.bytes());
    }
    return {};
  }

  void release() { allocator_.release(this); }

 private:
  Stream stream_;
  Driver& driver_;
  Memory memory_;
  Allocator& allocator_;
};

}  // namespace

Result<runtime::Delegate*> Loader::load(const runtime::DelegateSource& source, Allocator& allocator) {
  TAPER_ASSIGN(const Stream stream, Stream::read(source.blob, source.named_data));
  TAPER_CHECK(source.static_shapes, invalid_program, "an Ethos-U has no dynamic sizes");
  TAPER_TRY(check_arguments(stream, source.args));
  TAPER_CHECK(stream.scratch_size <= memory_.scratch.size(), out_of_memory, "the NPU needs ", stream.scratch_size,
              " bytes of scratch memory, and has ", memory_.scratch.size());
  TAPER_CHECK(is_aligned(stream.commands) && is_aligned(stream.weights) && is_aligned(memory_.scratch) &&
                  is_aligned(memory_.fast_scratch),
              invalid_argument, "the program and the NPU's memory must start at multiples of ", alignment, " bytes");
  runtime::Delegate* delegate = runtime::create<NpuDelegate>(allocator, stream, driver_, memory_, allocator);
  TAPER_CHECK(delegate, out_of_memory, "no memory for an Ethos-U delegate");
  return delegate;
}

void Loader::unload(runtime::Delegate* delegate) { static_cast<NpuDelegate*>(delegate)->release(); }

}  // namespace taper::backends::ethos_u
