// The firmware's run half, over a stand-in for Arm's core driver. The stand-in reads no commands: it adds the weights
// to the bytes at one offset of the scratch memory, and puts the sums at another.
#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "taper/backends/arm/ethos_u/loader.h"
#include "taper/support/heap_allocator.h"
#include "taper/support/shared_bytes.h"

namespace {

constexpr int32_t input_offset = 32, output_offset = 16, count = 4;

struct StandInCoreDriver {
  int reserved = 0;
  int result = 0;
  std::string commands;
  std::vector<size_t> sizes;
} stand_in;

}  // namespace

extern "C" {
void* ethosu_reserve_driver() { return &++stand_in.reserved; }
void ethosu_release_driver(void* /*driver*/) { --stand_in.reserved; }

// NOLINTBEGIN(performance-no-int-to-ptr)
int ethosu_invoke_v3(void* /*driver*/, const void* commands, int command_bytes, const uint64_t* addresses,
                     const size_t* sizes, int regions, void* /*user_argument*/) {
  stand_in.commands.assign(static_cast<const char*>(commands), command_bytes);
  stand_in.sizes.assign(sizes, sizes + regions);
  auto* scratch = reinterpret_cast<uint8_t*>(addresses[1]);
  for (int i = 0; i < count; ++i)
    scratch[output_offset + i] = scratch[input_offset + i] + reinterpret_cast<const uint8_t*>(addresses[0])[i];
  return stand_in.result;
}
// NOLINTEND(performance-no-int-to-ptr)
}

namespace taper::backends::ethos_u {
namespace {

using Numbers = std::array<uint8_t, count>;

std::string words(const std::vector<int32_t>& values) { return std::string(text_of(std::as_bytes(std::span(values)))); }
std::string placed_at(int32_t offset) { return words({1, 1, 1, 1, 1, 1, count, 1, offset, scratch_region}); }

class EthosU : public testing::Test, runtime::NamedData {
 protected:
  void SetUp() override { stand_in = {}; }

  std::string blob() const {
    std::string bytes;
    for (const auto& [name, data] : blocks) {
      bytes += name + std::string(16 - name.size(), '\0');
      bytes += words({static_cast<int32_t>(data.size()), data == "key" ? 1 : 0, 0, 0}) + data;
      bytes.resize(align_up(bytes.size(), alignment));
    }
    return bytes;
  }

  Result<Numbers> run(const std::string& bytes, size_t scratch_size = 64) {
    Numbers input{1, 2, 3, 4}, output{};
    Tensor x(DType::i8, {count}, input.data(), count), y(DType::i8, {count}, output.data(), count);
    std::array slots{EValue(&x), EValue(&y)};
    const std::array args{&slots.front(), &slots.back()};
    alignas(alignment) std::byte scratch[64], fast[16];
    CoreDriver driver;
    Loader loader(driver, {std::span(scratch, scratch_size), fast});
    HeapAllocator heap;
    const SharedBytes aligned = SharedBytes::copy_of(bytes_of(bytes));
    TAPER_ASSIGN(runtime::Delegate* const delegate, loader.load({aligned.bytes, *this, args}, heap));
    const Status status = delegate->run(args, nullptr);
    loader.unload(delegate);
    TAPER_TRY(status);
    return output;
  }

  /// Why it does not run with other contents in one block.
  std::string refusal(size_t block, const std::string& data) {
    const std::string before = std::exchange(blocks[block].second, data);
    const Result<Numbers> result = run(blob());
    blocks[block].second = before;
    return std::string(result.status().message());
  }

  std::vector<std::pair<std::string, std::string>> blocks = {
      {"vela_bin_stream", ""},       {"cmd_data", "COP1 and more"},       {"weight_data", "\x10\x20\x30\x40"},
      {"scratch_size", words({48})}, {"inputs", placed_at(input_offset)}, {"outputs", placed_at(output_offset)},
      {"vela_end_stream", ""}};

 private:
  std::optional<Bytes> find(std::string_view /*key*/) const override { return named_.bytes; }
  void done_with(Bytes /*bytes*/) const override {}

  SharedBytes named_ = SharedBytes::copy_of(bytes_of("\1\1\1\1"));
};

TEST_F(EthosU, GivesTheDriverItsCommandsAndRegions) {
  EXPECT_EQ(*run(blob()), (Numbers{0x11, 0x22, 0x33, 0x44}));
  EXPECT_EQ(stand_in.commands, "COP1 and more");
  EXPECT_EQ(stand_in.sizes, (std::vector<size_t>{4, 48, 16}));
  blocks[2].second = "key";
  EXPECT_EQ(*run(blob()), (Numbers{2, 3, 4, 5}));
}

TEST_F(EthosU, ReportsAFailedInvocationAndReleasesTheNpu) {
  stand_in.result = -1;
  EXPECT_NE(run(blob()).status().message().find("failed with -1"), std::string::npos);
  EXPECT_EQ(stand_in.reserved, 0);
}

TEST_F(EthosU, RefusesWhatItCannotRunSafely) {
  EXPECT_EQ(run(blob(), 32).status().message(), "the NPU needs 48 bytes of scratch memory, and has 32");
  EXPECT_EQ(refusal(1, "COP9"), "the commands are missing, or in an unknown format");
  for (const int32_t offset : {45, -1, INT32_MAX})
    EXPECT_EQ(refusal(5, placed_at(offset)), "an input or an output lies outside the scratch memory");
  EXPECT_EQ(refusal(4, words({2})), "a list of inputs or outputs is missing or damaged");
  EXPECT_EQ(refusal(4, words({0})), "the call has 2 arguments, and the stream 1");
  for (size_t size = 1; size < blob().size(); ++size) EXPECT_FALSE(run(blob().substr(0, size)).ok());
  blocks[2].first = "persistent_size";
  EXPECT_EQ(run(blob()).status().message(), "this version of Taper does not know the block persistent_size");
  EXPECT_EQ(stand_in.commands, "");
}

}  // namespace
}  // namespace taper::backends::ethos_u
