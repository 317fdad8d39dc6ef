// What the host does with blobs that nothing should write. The Python tests judge its numbers.
#include <gtest/gtest.h>

#include "neutron/call.h"
#include "taper/backends/neutron/format/host_blob.h"
#include "taper/backends/neutron/host/loader.h"

namespace taper::backends::neutron {
namespace {

using tflite::Op;

template <class T>
SharedBytes bytes_of(const std::vector<T>& elements) {
  return SharedBytes::copy_of(std::as_bytes(std::span(elements)));
}

/// Pads a row of two pixels in front, and then sums each pair of neighbours with a convolution.
class Host : public testing::Test {
 protected:
  Host() {
    call.add({1, 1, 2, 1}, {3, 6});
    call.add({1, 1, 2, 1}, {0, 0});
  }

  std::vector<std::byte> blob() const { return write_host_blob(tflite::write(model), provenance); }
  std::string run(Bytes bytes) { return std::string(call.run(loader, bytes).message()); }

  testing::AssertionResult is_refused_with(std::string_view part) {
    const std::string message = run(blob());
    return testing::AssertionResult(message.find(part) != std::string::npos) << "the message is: " << message;
  }

  const tflite::Quantization grid{{0.5F}, 1};
  tflite::Model model{{{{1, 1, 2, 1}, DType::i8, grid},
                       {{4, 2}, DType::i32, {}, bytes_of<int32_t>({0, 0, 0, 0, 1, 0, 0, 0})},
                       {{1, 1, 3, 1}, DType::i8, grid},
                       {{1, 1, 2, 1}, DType::i8, {{1.0F}}, bytes_of<int8_t>({1, 1})},
                       {{1}, DType::i32, {{0.5F}}, bytes_of<int32_t>({10})},
                       {{1, 1, 2, 1}, DType::i8, grid}},
                      {{Op::PAD, {0, 1}, {2}}, {Op::CONV_2D, {2, 3, 4}, {5}}},
                      {0},
                      {5}};
  std::vector<Provenance> provenance{{}, {{7}, {{9, {0, 2, 3, 1}}}}};
  NeutronHostLoader loader;
  DelegateCall call;
};

TEST_F(Host, RunsAModelAndSaysThatItStandsIn) {
  EXPECT_EQ(loader.stand_in(), "");
  ASSERT_EQ(run(blob()), "");
  EXPECT_EQ(call.values[1], (Integers{13, 18}));
  EXPECT_NE(loader.stand_in(), "");
}

TEST_F(Host, RefusesAResultOfTheWrongShape) {
  model.tensors[2].shape[2] = 2;
  EXPECT_TRUE(is_refused_with("PAD: its result has the shape [1, 1, 2, 1], not [1, 1, 3, 1]"));
}

TEST_F(Host, RefusesAWeightThatIsTooShort) {
  model.tensors[3].data = bytes_of<int8_t>({1});
  EXPECT_TRUE(is_refused_with("has 1 bytes"));
}

TEST_F(Host, RefusesAnOperandThatIsNotComputedYet) {
  std::swap(model.operators[0], model.operators[1]);
  EXPECT_TRUE(is_refused_with("CONV_2D: a constant of the shape [1, 1, 3, 1] has 0 bytes"));
}

TEST_F(Host, RefusesATensorOrAWindowThatWouldTakeGigabytes) {
  model.operators[1] = {Op::MAX_POOL_2D, {2}, {5}, {.padding = tflite::Padding::same, .window = {40'000, 40'000}}};
  EXPECT_TRUE(is_refused_with("its window is too large"));
  model.tensors[2].shape[2] = INT32_MAX;
  EXPECT_TRUE(is_refused_with("a tensor has the shape [1, 1, 2147483647, 1]"));
}

TEST_F(Host, RefusesOtherArguments) {
  call.add({1}, {0});
  EXPECT_TRUE(is_refused_with("is called with 3 arguments"));
}

TEST_F(Host, RefusesANewerVersionByName) {
  std::vector<std::byte> bytes = blob();
  constexpr flatbuffers::voffset_t version_field = 4;
  ASSERT_TRUE(flatbuffers::GetMutableRoot<flatbuffers::Table>(bytes.data())->SetField<uint32_t>(version_field, 2));
  EXPECT_NE(run(bytes).find("has format version 2"), std::string::npos);
}

TEST_F(Host, SurvivesAnyDamagedByte) {
  const std::vector<std::byte> whole = blob();
  size_t refused = 0;
  for (size_t place = 0; place < whole.size(); ++place) {
    for (const int change : {1, 0x80}) {
      std::vector<std::byte> bytes = whole;
      bytes[place] ^= static_cast<std::byte>(change);
      refused += run(bytes).empty() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, whole.size() / 2);
}

}  // namespace
}  // namespace taper::backends::neutron
