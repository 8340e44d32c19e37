#include "folding_kernels/evaluator.h"

#include <gmock/gmock.h>

#include "compiler/base/status.h"
#include "compiler/io/load.h"
#include "compiler/tensor/elements.h"
#include "tests/folding_kernels/evaluate.h"
#include "tests/support/results.h"

namespace foldc {
namespace {

using testing::HasSubstr;

TEST(EvaluatorTest, GivesTheSameBytesOnAnyNumberOfThreads) {
  std::mt19937 random(4);  // NOLINT(*-random-generator-seed)
  // Sines, so that sums round and their order would show.
  const auto reals = [&](const Shape& shape) {
    return ValueOf(Apply("Sin", {RandomEighths(random, shape)}));
  };
  const Tensor image = reals({3, 16, 150, 151});
  const Tensor filters = reals({16, 16, 3, 3});
  const std::vector<std::tuple<std::string, std::vector<Tensor>, Attributes>> cases = {
      {"Conv", {image, filters}, {}},
      {"Conv", {image, reals({16, 1, 3, 3})}, {{"group", int64_t{16}}}},
      {"ConvTranspose", {image, filters}, {}},
      {"MatMul", {image, reals({151, 33})}, {}},
      {"Add", {image, reals({150, 1})}, {}},
      {"Softmax", {image}, {{"axis", int64_t{1}}}},
      {"ReduceSum", {image, Tensor::Vector({2})}, {}},
      {"AveragePool", {image}, {{"kernel_shape", Ints{2, 3}}}},
      {"Concat", {image, image}, {{"axis", int64_t{2}}}},
      {"Cast", {image}, {{"to", static_cast<int64_t>(DType::kInt4)}}},
  };
  for (const auto& [op, inputs, attributes] : cases) {
    const Tensor alone = ValueOf(Apply(op, inputs, attributes, {.threads = 1}));
    EXPECT_TRUE(ValueOf(Apply(op, inputs, attributes, {.threads = 5})).IsIdenticalTo(alone)) << op;
  }
}

TEST(EvaluatorTest, DividesIntegersAsOnnxDoes) {
  const Tensor a = Tensor::Vector({-7, 7, INT64_MIN, (int64_t{1} << 60) + 1});
  const Tensor b = Tensor::Vector({2, -2, -1, 1});
  EXPECT_EQ(ValueOf(Apply("Div", {a, b})).ToInts(),
            (Ints{-3, -3, INT64_MIN, (int64_t{1} << 60) + 1}));
  EXPECT_EQ(ValueOf(Apply("Mod", {a, b})).ToInts(), (Ints{1, -1, 0, 0}));
  EXPECT_EQ(ValueOf(Apply("Mod", {a, b}, {{"fmod", int64_t{1}}})).ToInts(), (Ints{-1, 1, 0, 0}));
  EXPECT_TRUE(IsDeclined(Apply("Div", {a, Tensor::Vector({0})}).status()));
}

TEST(EvaluatorTest, DeclinesAResultPastTheLimitWithoutMakingIt) {
  const absl::Status status =
      Apply("ConstantOfShape", {Tensor::Vector({1 << 20, 1 << 20})}, {}, {.output_bytes = 1024})
          .status();
  EXPECT_TRUE(IsDeclined(status));
  EXPECT_TRUE(ExceedsOutputLimit(status));
}

TEST(EvaluatorTest, StopsAnEndlessLoopAtTheWorkLimit) {
  const Model model = ValueOf(ParseModelText(R"(g (float x) => (float y) <bool yes = {1}> {
      y = Loop("", yes, x) <body = b (int64 i, bool c, float v) => (bool d, float w) { d = Identity(c)  w = Neg(v) }> })"));
  const auto result = EvaluateModel(model, {Tensor::Scalar(1.0F)}, {.limits = {.work = 1 << 20}});
  EXPECT_TRUE(IsDeclined(result.status()));
  EXPECT_THAT(ErrorOf(result), HasSubstr("limit"));
}

TEST(EvaluatorTest, FailsInABranchOnlyWhenItIsTaken) {
  const Model model = ValueOf(
      ParseModelText(R"(g (bool c, int64[2] x) => (int64 y) <int64 near = {1}, int64 far = {5}> {
      t = Neg(x)
      y = If(c) <then_branch = a () => (int64 p) { p = Gather(t, near) }, else_branch = b () => (int64 q) { q = Gather(t, far) }> })"));
  const auto run = [&](double condition) {
    return EvaluateModel(model, {MakeScalar(DType::kBool, condition), Tensor::Vector({3, 4})});
  };
  EXPECT_EQ(ValueOf(run(1))[0].tensor().ToInts(), Ints{-4});
  EXPECT_THAT(ErrorOf(run(0)),
              testing::AllOf(HasSubstr("Gather"), HasSubstr("index 5 is outside [-2, 2)")));
}

TEST(EvaluatorTest, TellsRandomNodesFromOthers) {
  const Model model =
      ValueOf(ParseModelText(R"(g (float[2] x, bool t) => (float[2] c) <float r = {0.5}> {
      a = RandomUniformLike(x)  b = Dropout(a, r, t)  c = Dropout(b, r) })"));
  std::vector<bool> random;
  for (const Node* node : model.graph->Nodes()) random.push_back(IsRandom(*node));
  EXPECT_THAT(random, testing::ElementsAre(true, true, false));
}

// A small tensor of any type, with values that are plausible as sizes, axes and indices.
Tensor AnyTensor(std::mt19937& random) {
  constexpr auto kTypes =
      std::to_array({DType::kFloat32, DType::kFloat32, DType::kInt64, DType::kInt64, DType::kInt64,
                     DType::kBool, DType::kUint8, DType::kInt4, DType::kString});
  const DType type = kTypes[Draw(random, 0, kTypes.size() - 1)];
  Shape shape(Draw(random, 0, 4));
  for (int64_t& size : shape) size = Draw(random, 0, 7) == 0 ? 0 : Draw(random, 1, 3);
  if (type == DType::kString) return RandomBits(random, type, shape);
  std::vector<double> values(Count(shape));
  for (double& value : values)
    value = Draw(random, 0, 30) == 0 ? 0x1p62 : static_cast<double>(Draw(random, -2, 4));
  return TensorOfDoubles(type, shape, values);
}

Attributes AnyAttributes(std::mt19937& random) {
  Attributes attributes = {{"equation", "ij,jk"}};
  for (const char* name : {"axis", "group", "blocksize", "to", "k", "size", "batch_dims", "transA",
                           "ceil_mode", "keepdims"}) {
    if (Draw(random, 0, 2) == 0) attributes.Set(name, Draw(random, -1, 3));
  }
  for (const char* name : {"kernel_shape", "pads", "strides", "perm", "axes", "pooled_shape"}) {
    Ints list(Draw(random, 1, 2));
    for (int64_t& entry : list) entry = Draw(random, 0, 2);
    if (Draw(random, 0, 2) == 0) attributes.Set(name, list);
  }
  return attributes;
}

TEST(EvaluatorTest, AnswersNonsenseWithAnErrorOrAWholeTensor) {
  std::mt19937 random(5);  // NOLINT(*-random-generator-seed)
  for (const char* op : {"Add",
                         "ArgMax",
                         "AveragePool",
                         "BatchNormalization",
                         "Cast",
                         "Clip",
                         "Col2Im",
                         "Compress",
                         "Concat",
                         "ConcatV2",
                         "ConstantOfShape",
                         "Conv",
                         "ConvInteger",
                         "ConvTranspose",
                         "CumSum",
                         "DFT",
                         "DeformConv",
                         "DepthToSpace",
                         "DequantizeLinear",
                         "Det",
                         "Einsum",
                         "Expand",
                         "EyeLike",
                         "Flatten",
                         "GRU",
                         "Gather",
                         "GatherElements",
                         "GatherND",
                         "Gemm",
                         "GridSample",
                         "InstanceNormalization",
                         "LRN",
                         "LayerNormalization",
                         "MatMul",
                         "MaxPool",
                         "MaxRoiPool",
                         "MaxUnpool",
                         "Mod",
                         "NonMaxSuppression",
                         "NonZero",
                         "OneHot",
                         "Pad",
                         "Pow",
                         "QuantizeLinear",
                         "Range",
                         "ReduceMax",
                         "ReduceMean",
                         "Reshape",
                         "Resize",
                         "ReverseSequence",
                         "RoiAlign",
                         "STFT",
                         "ScatterElements",
                         "ScatterND",
                         "Slice",
                         "Softmax",
                         "Split",
                         "Squeeze",
                         "Tile",
                         "TopK",
                         "Transpose",
                         "Trilu",
                         "Unique",
                         "Unsqueeze",
                         "Upsample",
                         "Where"}) {
    for (int trial = 0; trial < 500; ++trial) {
      std::vector<Tensor> inputs(Draw(random, 1, 5));
      for (Tensor& input : inputs) input = AnyTensor(random);
      const auto result =
          Apply(op, inputs, AnyAttributes(random), {.output_bytes = 1 << 20, .work = 1 << 24});
      if (!result.ok()) {
        ASSERT_FALSE(result.status().message().empty()) << op;
        continue;
      }
      ASSERT_NE(result->dtype(), DType::kUndefined) << op;
      ASSERT_EQ(result->bytes().size(), PayloadBytes(result->dtype(), result->count())) << op;
    }
  }
}

}  // namespace
}  // namespace foldc
