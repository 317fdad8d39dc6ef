#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <numeric>

#include "expect_error.h"
#include "taper/support/cores.h"
#include "taper/support/error_context.h"
#include "taper/support/json_writer.h"
#include "taper/support/mapped_file.h"
#include "taper/support/memory.h"
#include "taper/support/output_file.h"
#include "taper/support/stored_tensor.h"

namespace taper {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  Files() : folder_(testing::TempDir() + "taper-XXXXXX") { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  ~Files() override { fs::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  std::string read(const std::string& name) const { return std::string(MappedFile::open(path(name)).text()); }
  auto file_count() const { return std::distance(fs::directory_iterator(folder_), {}); }

  std::string folder_;
};

TEST_F(Files, AnOutputAppearsOnlyAtCommit) {
  write_file(path("a"), "old");
  {
    OutputFile abandoned(path("a"));
    abandoned.write_text("new");
    EXPECT_EQ(abandoned.contents().text(), "new");
  }
  EXPECT_EQ(read("a"), "old");
  EXPECT_EQ(file_count(), 1);

  OutputFile file(path("a"));
  file.write_text("new");
  file.pad_to(4);
  file.commit();
  EXPECT_EQ(read("a"), std::string("new\0", 4));
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, AnOutputKeepsALinkAndTheOldPermissions) {
  write_file(path("real"), "old");
  fs::permissions(path("real"), fs::perms::owner_all);
  fs::create_symlink("real", path("link"));
  write_file(path("link"), "new");
  EXPECT_TRUE(fs::is_symlink(path("link")));
  EXPECT_EQ(read("real"), "new");
  EXPECT_EQ(fs::status(path("real")).permissions(), fs::perms::owner_all);
}

TEST_F(Files, BadPathsAreNamed) {
  write_file(path("file"), "");
  EXPECT_TRUE(fails_with("absent: no such file", [&] { read("absent"); }));
  EXPECT_TRUE(fails_with("is a folder", [&] { read("."); }));
  EXPECT_TRUE(fails_with("it is a folder", [&] { write_file(folder_, ""); }));
  EXPECT_TRUE(fails_with("there is no folder", [&] { write_file(path("absent/a"), ""); }));
  EXPECT_TRUE(fails_with("file is a file", [&] { make_folder(path("file/below")); }));
}

TEST_F(Files, DroppedPagesStayReadable) {
  const std::string text(300'000, 'x');
  write_file(path("a"), text);
  const SharedBytes file = MappedFile::open(path("a"));
  file.slice(70'001, 229'999).done_reading();
  EXPECT_TRUE(file.text() == text);
}

TEST_F(Files, TheTightestCgroupQuotaCounts) {
  make_folder(path("outer/inner"));
  write_file(path("v2"), "0::/outer/inner\n");
  write_file(path("outer/inner/cpu.max"), "max 100000\n");
  EXPECT_EQ(cgroup_core_limit(path("v2"), folder_), std::nullopt);
  write_file(path("outer/cpu.max"), "250000 100000\n");
  EXPECT_EQ(cgroup_core_limit(path("v2"), folder_), 3);

  // In a container, the group's own folder is mounted as the root.
  make_folder(path("cpu,cpuacct"));
  write_file(path("v1"), "5:cpuset:/outer\n4:cpu,cpuacct:/docker/abc\n");
  write_file(path("cpu,cpuacct/cpu.cfs_quota_us"), "50000\n");
  write_file(path("cpu,cpuacct/cpu.cfs_period_us"), "100000\n");
  EXPECT_EQ(cgroup_core_limit(path("v1"), folder_), 1);
}

TEST(MemorySink, EarlierContentsSurviveGrowth) {
  MemorySink sink;
  sink.write_text("abc");
  const SharedBytes early = sink.contents();
  sink.write_text(std::string(1000, 'x'));
  EXPECT_EQ(early.text(), "abc");
  EXPECT_EQ(sink.contents().text(), "abc" + std::string(1000, 'x'));
}

TEST(JsonWriter, NestsAndEscapes) {
  JsonWriter json;
  json.begin_object().member("a\"\\", "\n\x01 \xc3\xa9 \xff \xc0\x80").key("none").begin_array().end();
  json.key("list").begin_array().value(-1).value(0.5).value(std::nan("")).value(true).end().end();
  EXPECT_EQ(json.text(), R"({
  "a\"\\": "\n\u0001 é \ufffd \ufffd\ufffd",
  "none": [],
  "list": [
    -1,
    0.5,
    null,
    true
  ]
}
)");
}

TEST(HostTensor, TakesOneValueForEachElement) {
  const int values[] = {1, 2, 3};
  EXPECT_EQ(HostTensor::from_values<int>(DType::f32, {3}, values).at(2), 3);
  EXPECT_TRUE(fails_with("[2, 2] needs 4 values, found 3", [&] {
    return HostTensor::from_values<int>(DType::f32, {2, 2}, values);
  }));
}

TEST(StoredTensor, IsInPlaceOnlyWhenDenseAndAligned) {
  std::vector<int16_t> numbers(8);
  std::iota(numbers.begin(), numbers.end(), 0);
  const SharedBytes storage = SharedBytes::copy_of(std::as_bytes(std::span(numbers)));

  EXPECT_EQ(stored_tensor(storage, {DType::i16, {1, 2, 3}, {99, 3, 1}, 2}).data(), &storage.bytes[4]);
  const HostTensor transposed = stored_tensor(storage, {DType::i16, {3, 2}, {1, 3}, 2});
  EXPECT_EQ(std::vector(transposed.data<int16_t>(), transposed.data<int16_t>() + 6),
            (std::vector<int16_t>{2, 5, 3, 6, 4, 7}));
  EXPECT_EQ(stored_tensor(storage.slice(1, 4), {DType::i16, {2}, {1}}).data<int16_t>()[1], 2 << 8);
}

TEST(StoredTensor, NeverReachesOutside) {
  const SharedBytes storage = SharedBytes::copy_of(bytes_of("12345678"));
  const TensorLayout layouts[] = {
      {DType::f32, {3}, {1}},     {DType::f32, {2}, {1}, 1},         {DType::f32, {2}, {1}, -1},
      {DType::f32, {2}, {-1}, 1}, {DType::f32, {3}, {INT64_MAX}},    {DType::f32, {2}, {}},
      {DType::f32, {-2}, {1}},    {DType::f32, {1}, {1}, INT64_MAX},
  };
  for (const TensorLayout& layout : layouts) EXPECT_THROW(stored_tensor(storage, layout), Error);
}

TEST(Memory, TensorsThatEachFitAreRefusedTogether) {
  const HostTensor small = HostTensor::allocate(DType::u8, {1000});
  EXPECT_TRUE(
      fails_with("no memory", [] { HostTensor::allocate(DType::u8, {static_cast<int64_t>(usable_memory()) - 999}); }));
}

TEST(Within, AddsContextAndKeepsTheType) {
  EXPECT_TRUE(fails_with<UsageError>("file: bad", [] { within("file", [] { throw UsageError("bad"); }); }));
}

}  // namespace
}  // namespace taper
