// A real blob with one word changed, over arguments of exactly their sizes, so that the sanitizers see any step
// outside.
#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <set>

#include "taper/backends/cortex_m/run/loader.h"
#include "taper/formats/pte/files.h"
#include "taper/support/error.h"
#include "taper/support/heap_allocator.h"
#include "taper/support/mapped_file.h"

namespace taper::backends::cortex_m {
namespace {

class StoredBlob : public testing::Test, runtime::NamedData {
 protected:
  StoredBlob() {
    const SharedBytes contents = MappedFile::open(PROGRAM_FILE);
    const pte::ProgramFile file = check(pte::ProgramFile::open(contents.bytes));
    const pte::wire::Plan& plan = *file.plans()[0];
    const Bytes blob = check(file.blob_of(*plan.delegates()->Get(0)));
    words.resize((blob.size() + sizeof(uint32_t) - 1) / sizeof(uint32_t));
    std::memcpy(words.data(), blob.data(), blob.size());
    for (const int32_t slot : *check(pte::instructions_of(plan))->Get(0)->call_as_DelegateCall()->args()) {
      const pte::wire::Tensor& stored = *plan.values()->Get(slot)->value_as_Tensor();
      const auto type = check(pte::StoredType::read(stored.dtype(), stored.sizes(), nullptr));
      void* elements = memory_.emplace_back(type.bytes).data();
      args.push_back(&slots_.emplace_back(&tensors_.emplace_back(type.dtype, type.shape, elements, type.bytes)));
    }
  }

  Bytes bytes() const { return std::as_bytes(std::span(words)); }

  Status run(Kernels kernels = all_kernels()) {
    Loader loader(kernels);
    TAPER_ASSIGN(runtime::Delegate* const delegate, loader.load({bytes(), *this, args}, allocator_));
    const Status status = delegate->run(args, nullptr);
    loader.unload(delegate);
    return status;
  }

  std::vector<uint32_t> words;
  std::vector<EValue*> args;

 private:
  std::optional<Bytes> find(std::string_view /*key*/) const override { return std::nullopt; }
  void done_with(Bytes /*bytes*/) const override {}

  HeapAllocator allocator_;
  std::deque<std::vector<std::byte>> memory_;
  std::deque<Tensor> tensors_;
  std::deque<EValue> slots_;
};

TEST_F(StoredBlob, AChangedWordIsRefusedOrHarmless) {
  constexpr size_t most_parameter_words = 32;
  ASSERT_TRUE(run().ok());
  const Blob blob = check(Blob::read(bytes()));
  std::set<size_t> places;
  std::set<KernelId> kernels;
  for (size_t word = 0; word < (sizeof(Header) + blob.steps().size_bytes()) / sizeof(uint32_t); ++word)
    places.insert(word);
  for (const Step& step : blob.steps()) {
    kernels.insert(step.kernel);
    for (size_t word = 0; word < std::min(most_parameter_words, step.parameters.bytes / sizeof(uint32_t)); ++word)
      places.insert(step.parameters.offset / sizeof(uint32_t) + word);
  }
  for (Kernels kernel = all_kernels(); *kernel != nullptr; ++kernel) EXPECT_TRUE(kernels.contains((*kernel)->id));

  size_t refusals = 0;
  for (const size_t place : places) {
    const uint32_t sound = words[place];
    for (const uint32_t word : {sound + 1, sound - 1, 0x7fffffffU, 0x80000000U}) {
      words[place] = word;
      refusals += run().ok() ? 0 : 1;
    }
    words[place] = sound;
  }
  EXPECT_GT(refusals, places.size());
}

TEST_F(StoredBlob, AMissingKernelOrArgumentIsAnError) {
  const Kernel* const too_few[] = {&taper_cortex_m_quantize, nullptr};
  EXPECT_EQ(run(too_few).message(), "this runtime lacks Cortex-M kernel number 11");
  args.back()->tensor().forbid_writes();
  EXPECT_EQ(run().message(), "the result would overwrite a constant or an input");
  args.pop_back();
  EXPECT_EQ(run().message(), "the Cortex-M blob takes 4 tensors");
}

}  // namespace
}  // namespace taper::backends::cortex_m
