#include "runtime/opencl/hopper.h"

#include "gtest/gtest.h"

namespace foldc::runtime {
namespace {

TEST(HopperTest, ActivatesMarkedCommentsAndNamesTheTarget) {
  EXPECT_EQ(WithHopperInstructions("// head\n.target sm_90, texmode_independent\n"
                                   "\t//sm_90a wgmma.fence;\n// other\n//sm_90a wgmma.wait 0;\n"),
            "// head\n.target sm_90a, texmode_independent\n"
            "\twgmma.fence;\n// other\nwgmma.wait 0;\n");
}

TEST(HopperTest, KeepsATargetThatIsRightAlready) {
  EXPECT_EQ(WithHopperInstructions(".target sm_90a\n"), ".target sm_90a\n");
}

// Left as comments, the products would silently give zeros.
TEST(HopperTest, RefusesOtherPrograms) {
  EXPECT_THROW(WithHopperInstructions(".target sm_80\n//sm_90a wgmma.fence;\n"), Error);
  EXPECT_THROW(WithHopperInstructions(""), Error);
}

}  // namespace
}  // namespace foldc::runtime
