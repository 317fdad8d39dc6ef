// The run half for a board, linked with a STAND-IN for NXP's driver. This shows what Taper hands the driver, and not
// that the real one accepts it.
#include <gtest/gtest.h>

#include <cstring>

#include "neutron/call.h"
#include "taper/backends/neutron/board/driver.h"
#include "taper/backends/neutron/board/loader.h"

namespace taper::backends::neutron {
namespace {

constexpr uint32_t scratch_bytes = 100, profile_bytes = 30, debug_bytes = 7;

/// Its NPU gives the first input less the second, and then the first byte of the weights and of the kernels.
struct StandInDriver {
  int32_t prepare_error = 0, run_error = 0;
  int prepared_models = 0;
  bool had_profile_buffers = false;
} stand_in;

bool is_aligned(const void* address) { return reinterpret_cast<uintptr_t>(address) % 16 == 0; }

}  // namespace

extern "C" {

size_t neutronGetModelContextSize() { return sizeof(DriverModel); }

int32_t neutronModelPrepare(const DriverModel* model, void** context) {
  EXPECT_TRUE(is_aligned(model->microcode) && is_aligned(model->weights) && is_aligned(model->kernels));
  std::memcpy(*context, model, sizeof(*model));
  stand_in.prepared_models += stand_in.prepare_error == 0 ? 1 : 0;
  return stand_in.prepare_error;
}

int32_t neutronRunBlocking(void* context, const DriverBuffers* buffers) {
  const auto& model = *static_cast<const DriverModel*>(context);
  const auto first = [](const void* bytes) { return *static_cast<const int8_t*>(bytes); };
  *static_cast<int8_t*>(buffers->outputs[0]) = first(buffers->inputs[0]) - first(buffers->inputs[1]);
  std::memcpy(buffers->outputs[1], Integers{first(model.weights), first(model.kernels)}.data(), 2);
  EXPECT_TRUE(is_aligned(buffers->outputs[2]));
  std::memset(buffers->outputs[2], 1, scratch_bytes);
  stand_in.had_profile_buffers = buffers->outputs[3] != nullptr;
  if (stand_in.had_profile_buffers) {
    std::memset(buffers->outputs[3], 1, profile_bytes);
    std::memset(buffers->outputs[4], 1, debug_bytes);
  }
  return stand_in.run_error;
}

int32_t neutronModelUnprepare(void* /*context*/) {
  --stand_in.prepared_models;
  return 0;
}
}

namespace {

class BoardWithStandInDriver : public testing::Test {
 protected:
  static constexpr size_t first_flag = 3, first_place = 7, version = 11, microcode = 16;

  BoardWithStandInDriver() {
    stand_in = {};
    call.add({1}, {5});
    call.add({1}, {12});
    call.add({2}, {0, 0});
    call.add({1}, {0});
  }
  ~BoardWithStandInDriver() override { EXPECT_EQ(stand_in.prepared_models, 0); }

  /// The NPU has the delegate's two inputs, and its two outputs, the other way round.
  static std::vector<uint8_t> payload(uint8_t of_version) {
    std::vector<uint8_t> blob{2, 2, 2, 0, 0, 0, 0, 1, 0, 1, 0, of_version};
    uint32_t words[17] = {0x64434D6E, 0, 0, 0, 0, 0, sizeof(words), 3, 0, scratch_bytes, profile_bytes, debug_bytes};
    std::fill_n(words + (of_version == 0 ? 11 : 13), 2, 2);
    blob.resize(microcode + 80 + 16 + 16);
    std::memcpy(&blob[microcode], words, sizeof(words));
    blob[microcode + 80] = 33;
    blob[microcode + 96] = 44;
    return blob;
  }

  std::string run(const std::vector<uint8_t>& blob) {
    return std::string(call.run(loader, std::as_bytes(std::span(blob))).message());
  }

  std::string run_with(size_t place, uint8_t byte) {
    std::vector<uint8_t> blob = payload(1);
    blob[place] = byte;
    return run(blob);
  }

  NeutronBoardLoader loader;
  DelegateCall call;
};

TEST_F(BoardWithStandInDriver, HandsOverThePartsAndTheMappedArguments) {
  for (const uint8_t each : {0, 1}) {
    call.values[3][0] = 0;
    ASSERT_EQ(run(payload(each)), "");
    EXPECT_EQ(call.values[2], (Integers{33, 44}));
    EXPECT_EQ(call.values[3], Integers{7});
    EXPECT_EQ(stand_in.had_profile_buffers, each == 1);
  }
}

TEST_F(BoardWithStandInDriver, ReportsTheDriversErrors) {
  stand_in.run_error = 75;
  EXPECT_EQ(run(payload(1)), "NXP's driver failed with error 75");
  stand_in.prepare_error = 19;
  EXPECT_TRUE(run(payload(1)).starts_with("NXP's driver refused the model with error 19"));
}

TEST_F(BoardWithStandInDriver, RefusesADamagedPayload) {
  const std::tuple<size_t, uint8_t, std::string_view> cases[] = {{version, 2, "has version 2"},
                                                                 {microcode, 0, "does not hold Neutron microcode"},
                                                                 {microcode + 6 * 4 + 1, 1, "for its microcode"},
                                                                 {microcode + 7 * 4, 33, "for its weights"},
                                                                 {microcode + 13 * 4, 3, "has 3 inputs"},
                                                                 {2, 3, "is called with 4 arguments"},
                                                                 {first_place, 2, "no input 2"},
                                                                 {first_place + 2, 2, "no output 2"},
                                                                 {first_flag, 1, "leaves transposing"}};
  for (const auto& [place, byte, message] : cases)
    EXPECT_NE(run_with(place, byte).find(message), std::string::npos) << message;
  for (std::vector<uint8_t> blob = payload(1); blob.size() > 1;) {
    blob.resize(std::min<size_t>(blob.size(), microcode + 96) - 1);
    EXPECT_NE(run(blob), "") << blob.size();
  }
}

}  // namespace
}  // namespace taper::backends::neutron
