// ONNX text in, pipeline text out.
#include <gmock/gmock.h>

#include "codegen/ir/index.h"
#include "codegen/ir/print.h"
#include "codegen/ir/value.h"
#include "codegen/ir/verify.h"
#include "codegen/ops/translate.h"
#include "codegen/transform/passes.h"
#include "tests/support/graphs.h"

namespace foldc {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

struct Outcome {
  std::string text;  // After a new line.
  std::string reasons;
};

// Runs the passes that all targets share and then, if one is named, that target's.
Outcome Fused(std::string_view onnx, CodegenOptions options = {}, std::string_view target = "") {
  const ExprArena arena;
  const Model model = ParseModel(onnx);
  absl::StatusOr<Pipeline> pipeline = Translate(*model.graph);
  if (!pipeline.ok()) return {.text = pipeline.status().ToString()};
  options.verifies_each_pass = true;
  const auto remarks = RunPipelinePasses(*pipeline, options, nullptr);
  if (!remarks.ok()) return {.text = remarks.status().ToString()};
  for (const Target& each : KnownTargets()) {
    if (each.name == target) {
      EXPECT_TRUE(RunPipelinePasses(*pipeline, options, &each).ok());
    }
  }
  Outcome outcome{.text = "\n" + PipelineText(*pipeline)};
  for (const StageRemark& remark : *remarks)
    absl::StrAppend(&outcome.reasons, remark.pass, ": ", remark.reason, "\n");
  return outcome;
}

constexpr std::string_view kConvolution = R"(
    g (float[1,3,8,8] x, float[4,3,3,3] w) => (float[1,4,8,8] y) {
      a = Conv<pads=[1,1,1,1]>(x, w)  y = Relu(a) })";

TEST(PipelineTest, AnActivationIsTheEpilogueOfAConvolution) {
  EXPECT_EQ(Fused(kConvolution).text, R"(
input x: float[1,3,8,8]
input w: float[4,3,3,3]
output y: float[1,4,8,8]
gemm Conv+Relu; M p0<8 p1<8; N n<4; K t0<3 t1<3 c<3
  A = x[0, c, p0 + t0 - 1, p1 + t1 - 1]
  B = w[n, c, t0, t1]
  y[0, n, p0, p1] = select(less(product, 0), 0, product)
)");
}

TEST(PipelineTest, APassCanBeSkipped) {
  EXPECT_EQ(Fused(kConvolution, {.skipped_passes = {"fuse_epilogues"}}).text, R"(
input x: float[1,3,8,8]
input w: float[4,3,3,3]
temporary a: float[1,4,8,8] inner axis 1
output y: float[1,4,8,8]
gemm Conv; M p0<8 p1<8; N n<4; K t0<3 t1<3 c<3
  A = x[0, c, p0 + t0 - 1, p1 + t1 - 1]
  B = w[n, c, t0, t1]
  a[0, n, p0, p1] = product
map Relu; for a1<4 a2<8 a3<8
  y[0, a1, a2, a3] = select(less(a[0, a1, a2, a3], 0), 0, a[0, a1, a2, a3])
)");
}

TEST(PipelineTest, AChainWithTwoArmsIsOneMap) {
  EXPECT_EQ(Fused("g (float[6] x) => (float[6] y) { a = Sqrt(x) b = Tanh(a) y = Mul(a, b) }").text,
            R"(
input x: float[6]
output y: float[6]
map Sqrt+Tanh+Mul; for a0<6
  y[a0] = multiply(sqrt(x[a0]), tanh(sqrt(x[a0])))
)");
}

TEST(PipelineTest, ProducersWriteIntoAConcatOfFreeLength) {
  EXPECT_EQ(Fused(R"(g (float[i,8] p, float[j,8] q, float[8,4] w) => (float[k,4] y) {
                       a = MatMul(p, w)  b = MatMul(q, w)  y = Concat<axis=0>(a, b) })")
                .text,
            R"(
input p: float[i,8]
input q: float[j,8]
input w: float[8,4]
output y: float[j+i,4]
gemm MatMul; M m<i; N n<4; K k<8
  A = p[m, k]
  B = w[k, n]
  y[m, n] = product
gemm MatMul; M m<j; N n<4; K k<8
  A = q[m, k]
  B = w[k, n]
  y[m + {i}, n] = product
)");
}

TEST(PipelineTest, HeadsAreSplitByAnEpilogueAtAnySize) {
  EXPECT_EQ(
      Fused(R"(g (float[b,s,8] x, float[8,8] w) => (float[b,2,s,4] y) <int64[4] heads = {0,0,2,4}> {
                       p = MatMul(x, w)  r = Reshape(p, heads)  y = Transpose<perm=[0,2,1,3]>(r) })")
          .text,
      R"(
input x: float[b,s,8]
input w: float[8,8]
output y: float[b,2,s,4]
gemm MatMul+Reshape+Transpose; M b0<b m<s; N n<8; K k<8
  A = x[b0, m, k]
  B = w[k, n]
  y[b0, n/4, m, n%4] = product
)");
}

TEST(PipelineTest, AttentionNeverStoresItsWeights) {
  // They would have 2^31 elements.
  EXPECT_EQ(
      Fused(
          R"(g (float[8,16384,64] q, float[8,64,16384] k, float[8,16384,64] v) => (float[8,16384,64] y) {
                       a = MatMul(q, k)  p = Softmax(a)  y = MatMul(p, v) })")
          .text,
      R"(
input q: float[8,16384,64]
input k: float[8,64,16384]
input v: float[8,16384,64]
output y: float[8,16384,64]
attention MatMul+Softmax; batch b0<8; row m<16384; key k<16384; depth d<64; column n<64
  query = q[b0, m, d]
  key = k[b0, d, k]
  score = similarity
  value = v[b0, k, n]
  y[b0, m, n] = product
)");
}

TEST(PipelineTest, AttentionOfOneTokenIsOneStageToo) {
  EXPECT_THAT(
      Fused(R"(g (float[3,1,64] q, float[3,64,past] k, float[3,past,64] v) => (float[3,1,64] y) {
                         a = MatMul(q, k)  p = Softmax(a)  y = MatMul(p, v) })")
          .text,
      HasSubstr("attention MatMul+Softmax; batch b0<3; key k<past;"));
}

TEST(PipelineTest, WhatIsTooLargeToIndexAfterFusionIsDeclined) {
  EXPECT_THAT(
      Fused(R"(g (float[65536,1] a, float[1,65536] b) => (float[65536,65536] y) { y = Add(a, b) })")
          .text,
      HasSubstr("the kernel of Add would index more than"));
}

TEST(PipelineTest, AFusionThatDeclinesSaysWhy) {
  EXPECT_THAT(Fused(R"(g (float[9,256] q, float[256,9] k, float[9,256] v) => (float[9,256] y) {
                         a = MatMul(q, k)  p = Softmax(a)  y = MatMul(p, v) })")
                  .reasons,
              HasSubstr("fuse_attention: attention is one kernel only for heads of up to 128"));
  EXPECT_THAT(Fused(R"(g (float[4,8] x, float[8,1] w, float[4,9] z) => (float[4,9] y) {
                         a = MatMul(x, w)  y = Add(a, z) })")
                  .reasons,
              HasSubstr("fuse_epilogues: what follows is not its epilogue, since a reader needs"));
}

TEST(PipelineTest, WinogradTakesOnlyWindowsThatSlideByOne) {
  const auto with = [](std::string_view attributes) {
    return Fused(absl::StrCat("g (float[2,256,47,50] x, float[256,256,3,3] w, float[4,256,1,1] v) "
                              "=> (float[2,4,h,k] y) {",
                              "a = Conv", attributes, "(x, w)  y = Conv(a, v) }"),
                 {}, "nvidia")
        .text;
  };
  EXPECT_THAT(with("<pads=[1,1,1,1]>"), HasSubstr("gemm Conv+Winograd; batch place<36"));
  EXPECT_THAT(with("<dilations=[2,1]>"), HasSubstr("gemm Conv;"));
  EXPECT_THAT(with("<dilations=[2,1]>") + with("<strides=[1,2]>"), Not(HasSubstr("Winograd")));
}

class VerifierTest : public ::testing::Test {
 protected:
  FieldId Add(Field::Role role, DType type = DType::kFloat32) {
    return pipeline_.AddField({.dtype = type, .shape = {4}, .role = role});
  }
  std::string FaultOfStoring(Expr value) {
    pipeline_.AddStage(PlainMap(pipeline_, Add(Field::Role::kOutput), value));
    return std::string(VerifyPipeline(pipeline_).message());
  }

  ExprArena arena_;
  Pipeline pipeline_;
  Exprs axes_ = AxesOf({4});
};

TEST_F(VerifierTest, PassesACopy) {
  EXPECT_EQ(FaultOfStoring(pipeline_.Load(Add(Field::Role::kInput), axes_)), "");
}

TEST_F(VerifierTest, FindsAReadBeforeTheWrite) {
  EXPECT_THAT(FaultOfStoring(pipeline_.Load(Add(Field::Role::kTemporary), axes_)),
              HasSubstr("before that is written"));
}

TEST_F(VerifierTest, FindsAReadOfStateThatIsOverwritten) {
  const FieldId past = Add(Field::Role::kInput);
  const FieldId present = Add(Field::Role::kState);
  pipeline_.field(present).past = past;
  pipeline_.field(present).overwrites = true;
  pipeline_.AddStage(PlainMap(pipeline_, present, Zero(DType::kFloat32)));
  EXPECT_EQ(FaultOfStoring(pipeline_.Load(present, axes_)), "");
  EXPECT_THAT(FaultOfStoring(pipeline_.Load(past, axes_)), HasSubstr("still to be read"));
}

TEST_F(VerifierTest, FindsAStoreOfAnotherType) {
  EXPECT_THAT(FaultOfStoring(pipeline_.Load(Add(Field::Role::kInput, DType::kInt32), axes_)),
              HasSubstr("another type"));
}

TEST_F(VerifierTest, FindsAVariableOfAnotherStage) {
  EXPECT_THAT(FaultOfStoring(Convert(Variable("stray", 4), DType::kFloat32)),
              HasSubstr("variable of another stage"));
}

}  // namespace
}  // namespace foldc
