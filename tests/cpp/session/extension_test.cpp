// What registering refuses. tests/python/test_libraries.py takes custom operators from PyTorch to their results.

#include <gtest/gtest.h>

#include "expect_error.h"
#include "taper/kernels/registry/registry.h"
#include "taper/ops/custom.h"

namespace taper::testing {
namespace {

Status do_nothing(EValue::List /*args*/, std::span<std::byte> /*scratch*/) { return {}; }

ir::Value identity(ir::Value x) { return x; }

TEST(Extension, AKernelNeedsANewNameAndAFunction) {
  const auto before = kernels::registered_kernels();
  kernels::register_kernel({std::string("tests::a_name_that_is_copied.out"), do_nothing});
  EXPECT_NE(find_kernel(*kernels::registered_kernels(), "tests::a_name_that_is_copied.out"), nullptr);
  EXPECT_EQ(find_kernel(*before, "tests::a_name_that_is_copied.out"), nullptr);

  EXPECT_TRUE(fails_with("already a kernel", [] { kernels::register_kernel({"aten::add.out", do_nothing}); }));
  EXPECT_TRUE(fails_with("found 'bare'", [] { kernels::register_kernel({"bare", do_nothing}); }));
  EXPECT_TRUE(fails_with("no function", [] { kernels::register_kernel({"tests::empty.out", nullptr}); }));
}

TEST(Extension, AnOperatorNeedsANewNameAndASchema) {
  ops::define_custom(std::string("tests::same.overload(a_name_that_is_copied)"), identity);
  ASSERT_NE(ops::find_custom("tests.same.overload"), nullptr);
  EXPECT_EQ(ops::find_custom("tests.same.overload")->signature(), "a_name_that_is_copied");

  EXPECT_TRUE(fails_with("already defined", [] { ops::define_custom("tests::same.overload(x)", identity); }));
  EXPECT_TRUE(fails_with("already defined", [] { ops::define_custom("aten::relu(self)", identity); }));
  EXPECT_TRUE(fails_with("expected a schema", [] { ops::define_custom("bare(x)", identity); }));
  EXPECT_TRUE(fails_with("expected a schema", [] { ops::define_custom("tests::f(Tensor x) -> Tensor", identity); }));
  EXPECT_TRUE(fails_with("parameters of tests.f.default", [] { ops::define_custom("tests::f(x=)", identity); }));
  EXPECT_TRUE(fails_with("2 parameters", [] { ops::define_custom("tests::f(Tensor x)", identity); }));
  EXPECT_EQ(ops::find_custom("tests.f.default"), nullptr);
}

}  // namespace
}  // namespace taper::testing
