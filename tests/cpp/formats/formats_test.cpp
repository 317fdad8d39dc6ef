// Damage of every kind, under the sanitizers. tests/python/test_files.py has the files that torch and NumPy write.

#include <gtest/gtest.h>

#include <random>

#include "expect_error.h"
#include "taper/formats/npy/npy.h"
#include "taper/formats/pickle/pickle.h"
#include "taper/formats/pt2/archive.h"
#include "taper/formats/pt2/saved_tensors.h"
#include "taper/formats/pt2/tensor_table.h"
#include "taper/formats/zip/reader.h"
#include "taper/support/mapped_file.h"

namespace taper {
namespace {

using namespace std::string_literals;

SharedBytes in_memory(std::string_view text) { return SharedBytes::copy_of(bytes_of(text)); }

/// Reads copies of `file` with a few bytes changed, and counts those that are refused. A crash fails the test.
template <class Read>
int count_refusals(std::string_view file, int copies, const Read& read) {
  std::mt19937 random(1);
  int refusals = 0;
  for (int copy = 0; copy < copies; ++copy) {
    std::string damaged(file);
    for (int i = 0; i <= copy % 3; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      read(in_memory(damaged));
    } catch (const Error&) {
      ++refusals;
    }
  }
  return refusals;
}

TEST(Archive, GivesWeightsInPlace) {
  const SharedBytes file = MappedFile::open(TAPER_EXAMPLE);
  const pt2::Archive archive(file, "digits.pt2");
  const HostTensor weight = archive.tensor("classifier.weight");
  EXPECT_EQ(weight.shape(), (Shape{10, 512}));
  EXPECT_GT(weight.bytes().data(), file.bytes.data());
  EXPECT_LT(weight.bytes().data(), &file.bytes.back());
  EXPECT_TRUE(archive.graph_json().text().starts_with("{\"graph_module\""));
  ASSERT_EQ(archive.sample_inputs().tensors.size(), 1U);
  EXPECT_EQ(archive.sample_inputs().tensors[0].shape(), (Shape{1, 1, 8, 8}));
  EXPECT_TRUE(fails_with("digits.pt2: the archive has no tensor named 'x'", [&] { archive.tensor("x"); }));
}

TEST(Archive, ADamagedWeightFailsItsCrc) {
  const SharedBytes file = MappedFile::open(TAPER_EXAMPLE);
  std::string damaged(file.text());
  damaged[pt2::Archive(file, "").tensor("classifier.weight").bytes().data() - file.bytes.data() + 100] ^= 1;
  const pt2::Archive archive(in_memory(damaged), "digits.pt2");
  EXPECT_EQ(archive.tensor("classifier.bias").numel(), 10);
  EXPECT_TRUE(fails_with("CRC", [&] { archive.tensor("classifier.weight"); }));
}

TEST(Archive, EveryCutIsRefused) {
  const SharedBytes file = MappedFile::open(TAPER_EXAMPLE);
  for (size_t size = 4; size < file.bytes.size(); size += 97) {
    EXPECT_TRUE(fails_with("cut short", [&] { pt2::Archive(file.slice(0, size), "digits.pt2"); })) << size;
  }
}

TEST(Archive, SurvivesDamage) {
  const int refusals = count_refusals(MappedFile::open(TAPER_EXAMPLE).text(), 300, [](const SharedBytes& file) {
    const pt2::Archive archive(file, "digits.pt2");
    archive.sample_inputs();
    for (const std::string& name : archive.tensor_names()) archive.tensor(name);
    archive.graph_json();
  });
  EXPECT_GT(refusals, 250);
}

TEST(Archive, SurvivesDamageThatNoCrcCatches) {
  const zip::Reader zip(MappedFile::open(TAPER_EXAMPLE));
  std::string sample(zip.read("digits/data/sample_inputs/model.pt").text());
  for (size_t at = 0; (at = sample.find("PK\1\2", at + 1)) != std::string::npos;) sample.replace(at + 16, 4, 4, '\0');
  ASSERT_EQ(pt2::read_saved_tensors(in_memory(sample)).size(), 1U);
  EXPECT_GT(count_refusals(sample, 2000, pt2::read_saved_tensors), 200);

  const auto read_table = [](const SharedBytes& json) { pt2::read_tensor_table(json.text(), "weights/"); };
  EXPECT_GT(count_refusals(zip.read("digits/data/weights/model_weights_config.json").text(), 500, read_table), 200);
}

TEST(Archive, NamesTheDTypesThatTaperLacks) {
  EXPECT_EQ(pt2::dtype_numbered(13), DType::bf16);
  EXPECT_TRUE(fails_with("complex64", [] { pt2::dtype_numbered(10); }));
  EXPECT_TRUE(fails_with("99 is unknown", [] { pt2::dtype_numbered(99); }));
}

TEST(Pickle, ACallIsOnlyDescribed) {
  const pickle::Document document(
      bytes_of("\x80\x02"
               "cmodule\nname\n(J\xfe\xff\xff\xff\x8a\x01\xfdG?\xe0\0\0\0\0\0\0tR."s));
  const pickle::Object& call = document.root();
  EXPECT_EQ(call.kind, pickle::Kind::call);
  EXPECT_EQ(call.text, "module.name");
  const std::vector<const pickle::Object*>& arguments = call.items.at(0)->items;
  ASSERT_EQ(arguments.size(), 3U);
  EXPECT_EQ(arguments[0]->integer, -2);
  EXPECT_EQ(arguments[1]->integer, -3);
  EXPECT_EQ(arguments[2]->real, 0.5);
}

TEST(Pickle, SurvivesDamage) {
  const zip::Reader outer(MappedFile::open(TAPER_EXAMPLE));
  const zip::Reader inner(outer.read("digits/data/sample_inputs/model.pt"));
  const auto read = [](const SharedBytes& file) { pickle::Document{file.bytes}; };
  EXPECT_GT(count_refusals(inner.read("archive/data.pkl").text(), 2000, read), 500);
}

SharedBytes npy_of(const HostTensor& tensor) {
  MemorySink sink;
  npy::write(tensor, sink);
  return sink.contents();
}

TEST(Npy, ReadsWhatItWrites) {
  const double values[] = {1, 0, 2, 3, 0.5, 100};
  for (const DType dtype : {DType::boolean, DType::u8, DType::i64, DType::f16, DType::bf16, DType::f64}) {
    for (const Shape& shape : {Shape{}, Shape{6}, Shape{2, 0}, Shape{3, 2}}) {
      const HostTensor tensor = HostTensor::from_values<double>(dtype, shape, std::span(values).first(shape.numel()));
      const HostTensor back = npy::read(npy_of(tensor));
      EXPECT_EQ(back.dtype(), dtype == DType::bf16 ? DType::f32 : dtype);
      ASSERT_EQ(back.shape(), shape);
      for (int64_t i = 0; i < back.numel(); ++i) EXPECT_EQ(back.at(i), tensor.at(i));
    }
  }
}

TEST(Npy, SurvivesCutsAndDamage) {
  const int values[] = {1, 2, 3, 4, 5, 6};
  const SharedBytes file = npy_of(HostTensor::from_values<int>(DType::i32, {2, 3}, values));
  for (size_t size = 6; size < file.bytes.size(); ++size) {
    EXPECT_TRUE(fails_with("cut short", [&] { npy::read(in_memory(file.text().substr(0, size))); })) << size;
  }
  EXPECT_GT(count_refusals(file.text(), 2000, npy::read), 500);
}

}  // namespace
}  // namespace taper
