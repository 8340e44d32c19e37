// Lowering with free sizes. The evaluator runs the graph before and after, on the same inputs.
#include <random>

#include "compiler/ir/clone.h"
#include "compiler/ir/polynomial.h"
#include "compiler/ops/definitions.h"
#include "compiler/tensor/elements.h"
#include "folding_kernels/evaluator.h"
#include "passes/lower/lower.h"
#include "passes/optimize.h"
#include "tests/support/graphs.h"
#include "tests/support/results.h"

namespace foldc {
namespace {

using Sizes = std::map<std::string, int64_t>;  // By a symbol's key.

int64_t ValueAt(const Dim& dim, const Sizes& sizes) {
  return dim.Substituted([&](const Dim& root) { return Dim(sizes.at(KeyOfDim(root))); }).Fixed();
}

// Every size must follow from the inputs' axes and from what is read, and be the true one.
std::vector<Datum> RunCheckingTypes(const Graph& graph, absl::Span<const Datum> inputs,
                                    Sizes sizes) {
  EvaluationOptions options;
  options.observer = [&](const Node& node, absl::Span<const Datum> results) {
    for (const Value* output : node.outputs()) {
      if (output == nullptr) continue;
      const Tensor& result = results[output->output_index()].tensor();
      const Dims elements = output->type().elements.value_or(Dims());
      for (int64_t i = 0; i < std::ssize(elements); ++i) {
        if (node.op().type == "ReadSizes") {
          EXPECT_GE(sizes[KeyOfDim(elements[i])] = ElementAsInt(result, i), 0);
        }
        if (!elements[i].is_unknown()) {
          EXPECT_EQ(ValueAt(elements[i], sizes), ElementAsInt(result, i)) << node.Describe();
        }
      }
      Shape shape;
      for (const Dim& size : output->type().dims.value()) shape.push_back(ValueAt(size, sizes));
      EXPECT_EQ(shape, result.shape()) << node.Describe() << output->type().ToString();
    }
    return absl::OkStatus();
  };
  return ValueOf(EvaluateGraph(graph, inputs, options));
}

struct Case {
  std::string_view name;
  std::string_view inputs;  // Their elements are whole numbers from -3 to 5.
  std::string_view constants;
  std::string_view nodes;  // They give y.
  int reads = 0;
};

class FreeSizesTest : public testing::TestWithParam<Case> {};

TEST_P(FreeSizesTest, GivesTheSameResultsAndKnowsEverySize) {
  const Case& test = GetParam();
  const Model model = ParseModel(absl::StrCat(
      "g (", test.inputs, ") => (float[] out) <int64[1] zero = {0}, int64[1] one = {1}",
      test.constants.empty() ? "" : ", ", test.constants, "> {", test.nodes,
      " out = Cast<to = 1>(y) }"));
  Model lowered = CloneModel(model);
  ASSERT_EQ(ErrorOf(Optimize(lowered, {.for_device = true}).status()), "");
  ASSERT_EQ(ErrorOf(Lower(lowered, [](const OpName& op) { return !HasDefinition(op); })), "");
  EXPECT_EQ(std::ranges::count(lowered.graph->Nodes(), "ReadSizes",
                               [](const Node* node) { return node->op().type; }),
            test.reads);

  std::mt19937 random(1);  // NOLINT(*-random-generator-seed)
  int valid = 0;
  for (int round = 0; round < 144; ++round) {
    const Sizes sizes = {{KeyOfDim(Dim::Named("n")), round % 12},
                         {KeyOfDim(Dim::Named("m")), round / 12}};
    std::vector<Datum> inputs;
    for (const Port& port : model.graph->input_ports()) {
      Shape shape;
      for (const Dim& size : port.declared.dims.value()) shape.push_back(ValueAt(size, sizes));
      std::vector<double> numbers(Count(shape));
      for (double& number : numbers) number = static_cast<double>(random() % 9) - 3;
      inputs.emplace_back(TensorOfDoubles(port.declared.dtype, shape, numbers));
    }
    const absl::StatusOr<std::vector<Datum>> expected = EvaluateModel(model, inputs);
    if (!expected.ok()) continue;
    ++valid;
    SCOPED_TRACE(absl::StrCat("n = ", round % 12, ", m = ", round / 12));
    const Tensor actual = RunCheckingTypes(*lowered.graph, inputs, sizes).at(0).tensor();
    ASSERT_EQ(actual.shape(), expected->at(0).tensor().shape());
    ASSERT_THAT(ToDoubles(actual),
                testing::Pointwise(testing::DoubleNear(1e-4), ToDoubles(expected->at(0).tensor())));
  }
  EXPECT_GE(valid, 12);
}

// clang-format off
constexpr auto kCases = std::to_array<Case>({
    {"SliceBySizes", "float[n] x, float[m] z", "int64[1] four = {4}",
     "s = Shape(z) b = Sub(s, four) e = Sub(four, s) y = Slice(x, b, e)"},
    {"SliceBackwards", "float[n] x, float[m] z", "int64[1] step = {-2}, int64[1] end = {-7}",
     "s = Shape(z) y = Slice(x, s, end, zero, step)"},
    {"SliceOfTheEnd", "float[n] x", "int64[1] b = {-3}, int64[1] e = {2147483647}", "y = Slice(x, b, e)"},
    {"SamePadding", "float[1,1,n] x", "float[1,1,4] w = {1, 2, 3, 4}",
     R"(y = Conv<auto_pad = "SAME_LOWER", strides = [3]>(x, w))"},
    {"CeilMode", "float[1,1,n] x", "", "y = MaxPool<ceil_mode = 1, kernel_shape = [2], pads = [1, 1], strides = [2]>(x)"},
    {"PadsAsExported", "float[n,2] x, float[m] z", "int64[2] pairs = {-1, 2}, int64[1] back = {-1}, int64[1] far = {-99}",
     "s = Shape(z) a = Concat<axis = 0>(zero, one, s, zero) b = Reshape(a, pairs) c = Slice(b, back, far, zero, back)"
     "d = Transpose(c) p = Reshape(d, back) y = Pad(x, p)"},
    {"ExpandAsExported", "float[1,1,n] x, float[3] v", "float[1,1,3] w = {1, 2, 3}, int64[2] open = {-1, -1}, int64[2] ones = {1, 1}",
     "c = Conv(x, w) s = Shape<start = 2>(c) t = Concat<axis = 0>(s, one) e = Equal(t, open) u = Where(e, ones, t) y = Expand(v, u)"},
    {"DivisionOfEitherSign", "float[n] x, float[m] z", "int64[1] three = {3}",
     "a = Shape(x) b = Shape(z) d = Sub(a, b) q = Div(d, three) r = Mod(d, three) s = Add(q, r) t = Abs(s) y = Tile(x, t)"},
    {"EqualSplit", "float[n] x", "", "a, b, y = Split<num_outputs = 3>(x)"},
    {"BlocksToDepth", "float[1,1,n,m] x", "", "y = SpaceToDepth<blocksize = 2>(x)"},
    {"SizesThroughFloats", "float[n] x", "float f = {1.5}, float three = {3}, float a = {0}, float b = {1}",
     "s = Size(x) c = Cast<to = 1>(s) p = Mul(c, f) q = Div(p, three) r = Ceil(q) y = Range(a, r, b)"},
    {"ResizeByHalves", "float[n,m] x", "float[2] s = {0.5, 1.5}", R"(y = Resize(x, "", s))"},
    {"ResizeByThirds", "float[n,m] x", "float[2] s = {2, 0.7}", R"(y = Resize<mode = "linear">(x, "", s))", 1},
    {"ResizeByData", "float[n,m] x, float[1] s", "float[1] same = {1}", R"(t = Concat<axis = 0>(same, s) y = Resize(x, "", t))", 1},
    {"ResizeToData", "float[n,m] x, int64[2] s", "", R"(y = Resize(x, "", "", s))", 1},
    {"ResizeKeepingAspect", "float[n,m] x", "int64[2] s = {5, 7}",
     R"(y = Resize<keep_aspect_ratio_policy = "not_larger">(x, "", "", s))", 1},
    {"ReshapeByData", "float[n,m,60] x, int64[2] t", "int64[1] open = {-1}", "s = Concat<axis = 0>(t, open) y = Reshape(x, s)", 1},
    {"ExpandByData", "float[n,1] x, int64[1] s", "", "y = Expand(x, s)", 1},
    {"OneReadForTwo", "float[1] x, int64[1] s", "", "a = Tile(x, s) b = ConstantOfShape(s) y = Add(a, b)", 1},
    {"PadByData", "float[n] x, int64[2] p", "", "y = Pad(x, p)", 1},
    {"PadPartlyByData", "float[n,m,2] x, int64[1] p", "", "q = Concat<axis = 0>(p, one, zero, one, p, zero) y = Pad(x, q)", 1},
    {"SplitByData", "float[n] x, int64[1] a", "", "s = Shape(x) b = Sub(s, a) c = Concat<axis = 0>(a, b) y, z = Split(x, c)", 1},
    {"SliceByData", "float[n,m] x, int64[1] b, int64[1] e, int64[1] s", "", "y = Slice(x, b, e, one, s)", 1},
    {"SliceThatMustFit", "float[n] x, int64[1] b, float[3] z", "int64[1] c = {3}", "e = Add(b, c) s = Slice(x, b, e) y = Add(s, z)"},
    {"RangeOfIntegers", "int32 a, int32 b, int32 d", "", "y = Range(a, b, d)", 1},
    {"RangeOfFloats", "float b", "float a = {0}, float d = {0.1}, float ten = {10}", "e = Div(b, ten) y = Range(a, e, d)", 1},
    {"TopKByData", "float[n,m] x, int64[1] k", "", "v, y = TopK(x, k)", 1},
    {"OneHotByData", "int64[n] x, int64 d", "float[2] v = {0, 1}", "y = OneHot(x, d, v)", 1},
    {"EinsumDiagonal", "float[n,n] a, float[n,m] b", "", R"(y = Einsum<equation = "ii,ij->ji">(a, b))"},
    {"GridSample", "float[1,2,n,m] x, float[1,m,2,2] g", "", R"(y = GridSample<padding_mode = "reflection">(x, g))"},
    {"NonZero", "float[n,m] x", "", "y = NonZero(x)", 1},
    {"Compress", "float[2,n] x, bool[m] c", "", "y = Compress<axis = 1>(x, c)", 1},
    {"Unique", "int64[n,m] x", "", "u, i, r, c = Unique(x) y = Concat<axis = 0>(u, i, r, c)", 1},
    {"UniqueInFirstOrder", "int64[n] x", "", "u, i, r, c = Unique<sorted = 0>(x) y = Concat<axis = 0>(u, i, r, c)", 1},
    {"UniqueSlices", "bool[3,n] x", "", "u, i, r, c = Unique<axis = 1>(x) y = Concat<axis = 0>(i, r, c)", 1},
    {"NonMaxSuppression", "float[2,n,4] b, float[2,m,n] s", "int64[1] k = {3}, float t = {0.2}", "y = NonMaxSuppression(b, s, k, t, t)", 1},
});
// clang-format on

INSTANTIATE_TEST_SUITE_P(, FreeSizesTest, testing::ValuesIn(kCases),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace foldc
