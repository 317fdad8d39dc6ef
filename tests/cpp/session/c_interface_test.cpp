#include <gtest/gtest.h>

#include <algorithm>

#include "programs/programs.h"
#include "taper/c/taper.h"
#include "taper/session/session.h"

namespace taper::testing {
namespace {

using Floats = std::vector<float>;

::testing::AssertionResult gives(taper_status expected, std::string_view part, taper_status found) {
  const std::string_view message = taper_last_error();
  if (found == expected && message.find(part) != std::string_view::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "status " << found << ": " << message;
}

class CInterface : public ::testing::Test {
 protected:
  ~CInterface() override { taper_free(session_); }

  void load(const SharedBytes& file) {
    file_ = file;
    ASSERT_EQ(try_load(nullptr), TAPER_OK) << taper_last_error();
    ASSERT_EQ(taper_find_method(session_, nullptr, &method_), TAPER_OK);
  }

  taper_status try_load(const taper_options* options) {
    taper_free(session_);
    return taper_load_memory(file_.bytes.data(), file_.bytes.size(), options, &session_);
  }

  taper_status bind(const Shape& shape, const void* data) {
    return taper_bind_input(method_, 0, TAPER_FLOAT32, shape.rank(), shape.begin(), data,
                            shape.numel() * sizeof(float));
  }

  Floats run() {
    EXPECT_EQ(taper_run(method_), TAPER_OK) << taper_last_error();
    if (taper_get_output(method_, 0, &output_) != TAPER_OK) return {};
    const auto* numbers = static_cast<const float*>(output_->data);
    return {numbers, numbers + output_->bytes / sizeof(float)};
  }

  Floats from_cpp(const Shape& shape, const Floats& numbers) {
    const HostTensor input = HostTensor::from_values<float>(DType::f32, shape, numbers);
    const HostTensor output = session::Session(file_, "expected").call({&input, 1}).outputs.at(0);
    return {output.data<float>(), output.data<float>() + output.numel()};
  }

  SharedBytes file_;
  taper_session* session_ = nullptr;
  taper_method* method_ = nullptr;
  const taper_tensor* output_ = nullptr;
};

TEST(Version, HasThreeParts) { EXPECT_EQ(std::ranges::count(std::string_view(taper_version()), '.'), 2); }

TEST_F(CInterface, DtypesHaveTheNumbersOfTheFormat) {
  const std::pair<taper_dtype, std::string_view> all[] = {
      {TAPER_UINT8, "uint8"},      {TAPER_INT8, "int8"},       {TAPER_INT16, "int16"},     {TAPER_INT32, "int32"},
      {TAPER_INT64, "int64"},      {TAPER_FLOAT16, "float16"}, {TAPER_FLOAT32, "float32"}, {TAPER_FLOAT64, "float64"},
      {TAPER_BOOL, "bool"},        {TAPER_UINT16, "uint16"},   {TAPER_UINT32, "uint32"},   {TAPER_UINT64, "uint64"},
      {TAPER_BFLOAT16, "bfloat16"}};
  for (const auto& [number, name] : all) EXPECT_EQ(name_of(static_cast<DType>(number)), name);
  size_t known = 0;
  for (int number = 0; number < 128; ++number) known += dtype_numbered(number).has_value() ? 1 : 0;
  EXPECT_EQ(known, std::size(all));
}

TEST_F(CInterface, DescribesMethods) {
  load(layers(3));
  EXPECT_EQ(taper_method_count(session_), 1U);
  EXPECT_STREQ(taper_method_name(session_, 0), "forward");
  EXPECT_EQ(taper_method_name(session_, 1), nullptr);
  EXPECT_EQ(taper_input_count(method_), 1U);
  EXPECT_EQ(taper_output_count(method_), 1U);
  const taper_port& port = *taper_input_port(method_, 0);
  EXPECT_STREQ(port.name, "x");
  EXPECT_STREQ(port.type, "float32[rows, 3]");
  EXPECT_EQ(port.dtype, TAPER_FLOAT32);
  EXPECT_TRUE(port.dynamic);
  EXPECT_EQ(std::vector(port.sizes, port.sizes + port.rank), (std::vector<int64_t>{2, 3}));
  EXPECT_EQ(taper_output_port(method_, 1), nullptr);
  EXPECT_TRUE(gives(TAPER_FAILED, "no method 'decode'", taper_find_method(session_, "decode", &method_)));
  EXPECT_EQ(method_, nullptr);
}

TEST_F(CInterface, ABoundInputIsReadAtEachRun) {
  load(layers(2));
  Floats input{1, 2, 3, 4, 5, 6};
  ASSERT_EQ(bind({3, 2}, input.data()), TAPER_OK);
  EXPECT_EQ(run(), from_cpp({3, 2}, input));
  EXPECT_EQ(std::vector(output_->sizes, output_->sizes + output_->rank), (std::vector<int64_t>{3, 2}));
  input[0] = -7;
  EXPECT_EQ(run(), from_cpp({3, 2}, input));
}

TEST_F(CInterface, AResultMayBeTheNextInput) {
  load(compile_text(R"(
    graph(%x: float32[2, 2]) {
      %y = aten.permute_copy(%x, [1, 0])
      return %y
    })"));
  const Floats input{1, 2, 3, 4};
  ASSERT_EQ(bind({2, 2}, input.data()), TAPER_OK);
  EXPECT_EQ(run(), (Floats{1, 3, 2, 4}));
  ASSERT_EQ(bind({2, 2}, output_->data), TAPER_OK);
  EXPECT_EQ(run(), input);
}

TEST_F(CInterface, StateIsKeptResetAndNotCloned) {
  load(accumulator());
  const Floats input{1, 2};
  ASSERT_EQ(bind({2}, input.data()), TAPER_OK);
  run();
  EXPECT_EQ(run(), (Floats{2, 4}));
  ASSERT_EQ(taper_reset_state(session_), TAPER_OK);
  EXPECT_TRUE(gives(TAPER_WRONG_USAGE, "has no results", taper_get_output(method_, 0, &output_)));
  EXPECT_EQ(run(), input);

  taper_session* clone = nullptr;
  ASSERT_EQ(taper_clone(session_, &clone), TAPER_OK);
  taper_free(std::exchange(session_, clone));
  ASSERT_EQ(taper_find_method(session_, "forward", &method_), TAPER_OK);
  EXPECT_TRUE(gives(TAPER_WRONG_USAGE, "input 0 ('x') of method 'forward' is not bound", taper_run(method_)));
  ASSERT_EQ(bind({2}, input.data()), TAPER_OK);
  EXPECT_EQ(run(), input);
}

TEST_F(CInterface, AnUpdatedInputIsAResult) {
  load(compile_text(R"(
    graph(%x: float32[2]) {
      %negated = aten.neg(%x)
      %doubled = aten.add(%x, %x)
      return %negated, %doubled
    })",
                    "cpu", Written::input));
  const Floats input{1, 2};
  ASSERT_EQ(bind({2}, input.data()), TAPER_OK);
  EXPECT_EQ(run(), (Floats{-1, -2}));
  ASSERT_EQ(taper_get_updated_input(method_, 0, &output_), TAPER_OK);
  EXPECT_EQ(static_cast<const float*>(output_->data)[1], 4);
  EXPECT_EQ(input, (Floats{1, 2}));

  load(layers(2));
  ASSERT_EQ(bind({1, 2}, input.data()), TAPER_OK);
  run();
  ASSERT_EQ(taper_get_updated_input(method_, 0, &output_), TAPER_OK);
  EXPECT_EQ(output_, nullptr);
}

TEST_F(CInterface, ARefusedInputLeavesNoResultsAndAUsableSession) {
  load(layers(2));
  const Floats input(200, 1);
  ASSERT_EQ(bind({1, 2}, input.data()), TAPER_OK);
  const Floats expected = run();
  ASSERT_EQ(bind({100, 2}, input.data()), TAPER_OK);
  EXPECT_TRUE(gives(TAPER_FAILED, "[1, 64], found 100", taper_run(method_)));
  EXPECT_TRUE(gives(TAPER_WRONG_USAGE, "has no results", taper_get_output(method_, 0, &output_)));
  EXPECT_EQ(output_, nullptr);
  ASSERT_EQ(bind({1, 2}, input.data()), TAPER_OK);
  EXPECT_EQ(run(), expected);
}

TEST_F(CInterface, WrongCallsAreNamed) {
  load(layers(2));
  const float data[3] = {};
  const int64_t sizes[20] = {1, 2}, negative[] = {-1, -2}, huge[] = {INT64_MAX, 4};
  const auto wrong = [](std::string_view part, taper_status status) { return gives(TAPER_WRONG_USAGE, part, status); };
  ASSERT_EQ(bind({1, 2}, data), TAPER_OK);
  EXPECT_TRUE(wrong("no input 1", taper_bind_input(method_, 1, TAPER_FLOAT32, 2, sizes, data, 8)));
  EXPECT_TRUE(wrong("262 is not a taper_dtype", taper_bind_input(method_, 0, 262, 2, sizes, data, 8)));
  EXPECT_TRUE(wrong("at most 16", taper_bind_input(method_, 0, TAPER_FLOAT32, 20, sizes, data, 0)));
  EXPECT_TRUE(wrong("4 bytes are not a float32[1, 2]", taper_bind_input(method_, 0, TAPER_FLOAT32, 2, sizes, data, 4)));
  EXPECT_TRUE(wrong("bytes are not", taper_bind_input(method_, 0, TAPER_FLOAT32, 2, negative, data, 8)));
  EXPECT_TRUE(wrong("bytes are not", taper_bind_input(method_, 0, TAPER_FLOAT32, 2, huge, data, 8)));
  EXPECT_TRUE(wrong("`sizes` is NULL", taper_bind_input(method_, 0, TAPER_FLOAT32, 2, nullptr, data, 8)));
  EXPECT_TRUE(wrong("`data` is NULL", bind({1, 2}, nullptr)));
  EXPECT_TRUE(wrong("not aligned", bind({1, 2}, reinterpret_cast<const char*>(data) + 1)));
  EXPECT_TRUE(wrong("is not bound", taper_run(method_)));
  EXPECT_TRUE(wrong("no output 1", taper_get_output(method_, 1, &output_)));
  EXPECT_TRUE(wrong("result is NULL", taper_get_output(method_, 0, nullptr)));
  EXPECT_TRUE(wrong("`method` is NULL", taper_run(nullptr)));
  EXPECT_TRUE(wrong("`session` is NULL", taper_reset_state(nullptr)));
  EXPECT_EQ(taper_method_count(nullptr) + taper_input_count(nullptr) + taper_output_count(nullptr), 0U);
}

TEST_F(CInterface, BadFilesAreRefusedAndMisalignedOnesCopied) {
  EXPECT_TRUE(gives(TAPER_FAILED, "missing.pte", taper_load_file("missing.pte", nullptr, &session_)));
  EXPECT_TRUE(gives(TAPER_WRONG_USAGE, "`path` is NULL", taper_load_file(nullptr, nullptr, &session_)));
  const SharedBytes whole = accumulator();
  for (const size_t size : {size_t{0}, size_t{7}, size_t{100}}) {
    file_ = whole.slice(0, size);
    EXPECT_TRUE(gives(TAPER_FAILED, "the program", try_load(nullptr)));
    EXPECT_EQ(session_, nullptr);
  }
  load(SharedBytes::copy_of(bytes_of("." + std::string(whole.text()))).slice(1, whole.bytes.size()));
}

TEST_F(CInterface, OptionsMayComeFromALaterHeader) {
  file_ = layers(64);
  struct {
    taper_options known;
    size_t later;
  } options{{.struct_size = sizeof(options)}, 0};
  EXPECT_EQ(try_load(&options.known), TAPER_OK);
  options.later = 1;
  EXPECT_TRUE(gives(TAPER_WRONG_USAGE, "does not have", try_load(&options.known)));

  const auto with = [&](taper_options set, size_t size = sizeof(taper_options)) {
    set.struct_size = size;
    return try_load(&set);
  };
  const char* const paths[] = {"missing.ptd"};
  EXPECT_TRUE(gives(TAPER_WRONG_USAGE, "struct_size", with({}, 0)));
  EXPECT_TRUE(gives(TAPER_WRONG_USAGE, "threads", with({.threads = SIZE_MAX})));
  EXPECT_TRUE(gives(TAPER_FAILED, "memory", with({.memory_limit = 1000})));
  EXPECT_TRUE(gives(TAPER_FAILED, "missing.ptd", with({.data_files = paths, .data_file_count = 1})));
}

}  // namespace
}  // namespace taper::testing
