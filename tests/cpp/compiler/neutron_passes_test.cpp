// Neutron's edge passes. `after_passes` also checks that every integer stays the same.
#include <gtest/gtest.h>

#include "compiler/graphs.h"
#include "taper/backends/neutron/compile/passes.h"

namespace taper::testing {
namespace {

/// `body` sees %d, a dequantized float32[2, 3, 4], and %w, a dequantized [4, 4]. Its %y is quantized and returned.
std::string after_edge_passes(const std::string& body) {
  const std::string text = R"(graph(%x: float32[2, 3, 4]) {
    %integers: int8[4, 4] = constant [1, 2, 3, 4, -5, 6, 7, 8, 9, -10, 11, 12, 13, 14, -15, 16]
    %w = quantized_decomposed.dequantize_per_tensor(%integers, 0.0625, 0, -127, 127, int8)
    %q = quantized_decomposed.quantize_per_tensor(%x, 0.125, 3, -128, 127, int8)
    %d = quantized_decomposed.dequantize_per_tensor(%q, 0.125, 3, -128, 127, int8))" +
                           body + R"(
    %result = quantized_decomposed.quantize_per_tensor(%y, 0.01, -20, -128, 127, int8)
    return %result})";
  constexpr std::string_view preamble = "DQ Q DQ ";
  return abbreviated(after_passes(text, backends::neutron::edge_passes())).substr(preamble.size());
}

TEST(NeutronEdgePasses, TheViewsAroundALinearLayerGetClustersOfTheirOwn) {
  EXPECT_EQ(after_edge_passes("%a = aten.view_copy(%d, [6, 4])  %b = aten.linear(%a, %w, none)"
                              "%y = aten.view_copy(%b, [2, 3, 4])"),
            "view_copy Q DQ linear Q DQ view_copy Q");
}

TEST(NeutronEdgePasses, EachMoveOfAChainGetsOne) {
  EXPECT_EQ(after_edge_passes("%a = aten.permute_copy(%d, [1, 0, 2])  %b = aten.view_copy(%a, [1, 1, 6, 4])"
                              "%c = aten.exp(%b)  %e = aten.view_copy(%c, [4, 6])  %y = aten.permute_copy(%e, [1, 0])"),
            "permute_copy Q DQ view_copy Q DQ exp Q DQ view_copy Q DQ permute_copy Q");
}

TEST(NeutronEdgePasses, AClampAfterAViewJoinsTheOperatorBeforeIt) {
  EXPECT_EQ(after_edge_passes("%a = aten.linear(%d, %w, none)  %b = aten.view_copy(%a, [24])"
                              "%y = aten.clamp(%b, -0.333, 1.0)"),
            "linear clamp Q DQ view_copy Q");
}

TEST(NeutronEdgePasses, AViewWithSeveralUsersGetsOnePair) {
  EXPECT_EQ(after_edge_passes("%a = aten.view_copy(%d, [6, 4])  %y = aten.mul(%a, %a)"), "view_copy Q DQ mul Q");
}

TEST(NeutronEdgePasses, EachPartOfAConcatenationIsRounded) {
  EXPECT_EQ(after_edge_passes("%a = aten.exp(%d)  %b = aten.neg(%d)  %y = aten.cat([%a, %b], 1)"),
            "exp Q DQ neg Q DQ cat Q");
}

TEST(NeutronEdgePasses, AResultThatIsAlsoReadInFloatIsNotRounded) {
  EXPECT_EQ(after_edge_passes("%a = aten.exp(%d)  %b = aten.permute_copy(%a, [0, 1, 2])  %y = aten.sub(%b, %a)"),
            "exp permute_copy sub Q");
}

}  // namespace
}  // namespace taper::testing
