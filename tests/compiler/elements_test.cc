#include "compiler/tensor/elements.h"

#include <gmock/gmock.h>

#include <cmath>

#include "compiler/base/status.h"
#include "tests/support/results.h"

namespace foldc {
namespace {

double Through(DType type, double value) { return ElementAsDouble(MakeScalar(type, value), 0); }

TEST(ElementsTest, EveryCodeOfASmallFloatSurvivesDouble) {
  for (const DType type :
       {DType::kFloat16, DType::kBFloat16, DType::kFloat8E4M3FN, DType::kFloat8E4M3FNUZ,
        DType::kFloat8E5M2, DType::kFloat8E5M2FNUZ, DType::kFloat8E8M0, DType::kFloat4E2M1}) {
    for (uint32_t code = 0; code < 1U << BitsOf(type); ++code) {
      const Tensor stored(type, {}, Bytes::Copy(&code, PayloadBytes(type, 1)));
      const double value = ElementAsDouble(stored, 0);
      if (!std::isfinite(value)) continue;
      ASSERT_TRUE(MakeScalar(type, value).IsIdenticalTo(stored)) << DTypeName(type) << " " << code;
    }
  }
}

TEST(ElementsTest, RoundsTiesToEvenAndOverflowsByTheFormat) {
  EXPECT_EQ(Through(DType::kFloat16, 2049), 2048);
  EXPECT_EQ(Through(DType::kFloat16, 2051), 2052);
  EXPECT_EQ(Through(DType::kFloat16, 0x1p-25), 0);
  EXPECT_EQ(Through(DType::kFloat16, 65519), 65504);
  EXPECT_EQ(Through(DType::kFloat16, 65520), INFINITY);
  EXPECT_EQ(Through(DType::kBFloat16, 257), 256);
  EXPECT_EQ(Through(DType::kFloat8E4M3FN, 1000), 448);
  EXPECT_EQ(Through(DType::kFloat8E5M2, -1e9), -57344);
  EXPECT_EQ(Through(DType::kInt32, -2.9), -2);
}

TEST(ElementsTest, CastsLargeIntegersThroughStringsExactly) {
  const Tensor numbers = Tensor::Vector({INT64_MAX, -3});
  const Tensor text = ValueOf(Cast(numbers, DType::kString));
  EXPECT_THAT(text.strings(), testing::ElementsAre("9223372036854775807", "-3"));
  EXPECT_TRUE(ValueOf(Cast(text, DType::kInt64)).IsIdenticalTo(numbers));
  EXPECT_TRUE(IsDeclined(Cast(Tensor::OfStrings({}, {"many"}), DType::kFloat32).status()));
}

}  // namespace
}  // namespace foldc
