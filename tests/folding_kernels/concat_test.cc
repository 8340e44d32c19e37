#include <gmock/gmock.h>

#include "compiler/tensor/elements.h"
#include "tests/folding_kernels/evaluate.h"
#include "tests/support/results.h"

namespace foldc {
namespace {

using testing::HasSubstr;

// Every element as its bits, or its text.
std::vector<std::string> ElementsOf(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return tensor.strings();
  std::vector<std::string> elements(tensor.count());
  const int64_t bits = BitsOf(tensor.dtype());
  for (int64_t bit = 0; bit < bits * std::ssize(elements); ++bit) {
    elements[bit / bits] += ((tensor.at<uint8_t>(bit / 8) >> (bit % 8)) & 1) != 0 ? '1' : '0';
  }
  return elements;
}

std::vector<std::string> Interleaved(const std::vector<Tensor>& parts, int64_t rows) {
  std::vector<std::string> joined;
  for (int64_t row = 0; row < rows; ++row) {
    for (const Tensor& part : parts) {
      const std::vector<std::string> elements = ElementsOf(part);
      const int64_t length = part.count() / rows;
      joined.insert(joined.end(), elements.begin() + (row * length),
                    elements.begin() + ((row + 1) * length));
    }
  }
  return joined;
}

TEST(ConcatTest, JoinsEveryTypeRankAndAxisInBothForms) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed)
  for (int trial = 0; trial < 26 * 12; ++trial) {
    const auto type = static_cast<DType>(1 + (trial % 26));
    Shape shape(Draw(random, 1, 5));
    for (int64_t& size : shape) size = Draw(random, 1, 3);
    const int64_t axis = Draw(random, 0, std::ssize(shape) - 1);
    std::vector<Tensor> parts(Draw(random, 1, 5));
    int64_t total = 0;
    for (Tensor& part : parts) {
      total += shape[axis] = Draw(random, 0, 5);
      part = RandomBits(random, type, shape);
    }
    shape[axis] = total;
    const std::vector<std::string> expected = Interleaved(parts, Count(IntSpan(shape).first(axis)));
    const int64_t stated = Draw(random, 0, 1) == 0 ? axis : axis - std::ssize(shape);
    const Tensor joined = ValueOf(Apply("Concat", parts, {{"axis", stated}}));
    parts.push_back(MakeScalar(Draw(random, 0, 1) == 0 ? DType::kInt32 : DType::kInt64,
                               static_cast<double>(stated)));
    for (const Tensor& result : {joined, ValueOf(Apply("ConcatV2", parts))}) {
      ASSERT_EQ(result.shape(), shape) << "trial " << trial;
      ASSERT_EQ(ElementsOf(result), expected) << "trial " << trial;
    }
  }
}

TEST(ConcatTest, JoinsAThousandInputs) {
  std::vector<Tensor> parts(1000);
  Ints expected(2000);
  for (int64_t i = 0; i < 1000; ++i) {
    parts[i] = Tensor::Vector({expected[i] = i, expected[1000 + i] = -i}).Reshaped({2, 1});
  }
  EXPECT_EQ(ValueOf(Apply("Concat", parts, {{"axis", int64_t{1}}})).ToInts(), expected);
}

TEST(ConcatTest, SkipsAnEmptyVectorAmongMatricesAndSharesALonePart) {
  const Tensor matrix = Tensor::Vector({1, 2}).Reshaped({1, 2});
  const Tensor joined =
      ValueOf(Apply("Concat", {Tensor::Vector({}), matrix}, {{"axis", int64_t{1}}}));
  EXPECT_EQ(joined.shape(), matrix.shape());
  EXPECT_EQ(joined.bytes().data(), matrix.bytes().data());
}

TEST(ConcatTest, SaysWhatDoesNotFit) {
  const Tensor row = Tensor::Vector({1, 2}).Reshaped({1, 2});
  const auto error = [&](const Tensor& other, int64_t axis) {
    return ErrorOf(Apply("Concat", {row, other}, {{"axis", axis}}));
  };
  EXPECT_THAT(error(row, 2), HasSubstr("axis 2 is outside [-2, 2)"));
  EXPECT_THAT(error(row, -3), HasSubstr("axis -3 is outside [-2, 2)"));
  EXPECT_THAT(error(ValueOf(Cast(row, DType::kFloat32)), 0), HasSubstr("input 1 is float"));
  EXPECT_THAT(error(row.Reshaped({2, 1}), 0), HasSubstr("input 1 has size 1 on axis 1"));
  EXPECT_THAT(error(row.Reshaped({2}), 0), HasSubstr("input 1 has rank 1"));
  EXPECT_THAT(ErrorOf(Apply("ConcatV2", {row, Tensor::Scalar(0.0F)})),
              HasSubstr("not int32 or int64"));
}

}  // namespace
}  // namespace foldc
