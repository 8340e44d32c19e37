#include "codegen/select/product.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/tiling.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

// Packed depths are padded to this, so that any vector of them is whole and aligned.
constexpr int64_t kDepthAlignment = 8;

Expr Position(ExprSpan variables) { return Flatten(variables, ExtentsOf(variables)); }

}  // namespace

Product::Product(const Stage& stage, Selection& selection)
    : batches(CountOf(stage.As<Contraction>().batch)),
      m(CountOf(stage.As<Contraction>().rows)),
      n(ExtentOf(stage.As<Contraction>().column)),
      k(CountOf(stage.As<Contraction>().depth)),
      stage_(stage),
      selection_(selection),
      b_(stage.As<Contraction>().b) {}

Expr Product::Packed(Expr load, int64_t panel, Narrowing narrowing) {
  const Contraction& product = stage_.As<Contraction>();
  const Field& weights = selection_.pipeline.FieldOf(load);
  if (!weights.is_constant() || weights.count() < batches * n * k ||
      InBounds(load->operands, weights.shape) != 1) {
    return load;
  }
  Exprs variables = product.batch;
  variables.insert(variables.end(), product.depth.begin(), product.depth.end());
  variables.push_back(product.column);
  const Expr source = Flatten(load->operands, weights.shape);
  const std::optional<Ints> steps = AffineCoefficients(source, variables);
  if (!steps) return load;

  Field packed = ConstantField(weights.constant);
  packed.shape = {batches, CeilDiv(n, panel), RoundUp(k, kDepthAlignment), panel};
  packed.inner_axis = 3;
  if (packed.dtype == DType::kFloat32 && load == product.b) packed.narrowing = narrowing;
  const Ints strides = DenseStrides(packed.shape);
  const Expr target = Dot({Position(product.batch), Position(product.depth)}, {strides[0], panel});
  const std::optional<Ints> target_steps = AffineCoefficients(target, variables);
  if (!target_steps) return load;
  // The whole panels, then the columns that are left.
  for (const auto& [first, panels, columns] :
       {std::tuple(int64_t{0}, n / panel, panel), std::tuple(n / panel, int64_t{1}, n % panel)}) {
    if (panels * columns == 0) continue;
    const int64_t start = ConstantTerm(source) + (first * panel * steps->back());
    runtime::Pack pack{
        .source_offset = static_cast<uint64_t>(start * BytesOf(packed.dtype)),
        .target_offset = static_cast<uint64_t>(first * strides[1] * packed.element_bytes()),
        .axes = {{panels, panel * steps->back(), strides[1]}}};
    for (size_t i = 0; i + 1 < variables.size(); ++i) {
      pack.axes.push_back({ExtentOf(variables[i]), (*steps)[i], (*target_steps)[i]});
    }
    if (panel > 1) pack.axes.push_back({columns, steps->back(), 1});
    packed.packs.push_back(std::move(pack));
  }
  return selection_.pipeline.Load(selection_.AddConstant(std::move(packed)),
                                  {Position(product.batch), product.column / panel,
                                   Position(product.depth), product.column % panel});
}

bool Product::uses_tensor_cores() const {
  return selection_.uses_tensor_cores() && stage_.As<Contraction>().result->type == DType::kFloat32;
}

void Product::PackWeights(int64_t panel) {
  // A CPU is bound by converting halves, not by reading them.
  const bool halves =
      selection_.options.precision == Precision::kFp16 && selection_.target.Has(runtime::kGpu);
  const Narrowing narrowing = halves                ? Narrowing::kHalf
                              : uses_tensor_cores() ? Narrowing::kTf32
                                                    : Narrowing::kNone;
  Substitution packing;
  packing.OnLoad([&](Expr load) { return Packed(load, panel, narrowing); });
  b_ = packing(b_);
}

Substitution Product::At(Expr row, Expr depth, Expr column) const {
  const Contraction& product = stage_.As<Contraction>();
  Substitution at(product.batch, Unflatten(Variable("batch", batches), ExtentsOf(product.batch)));
  at.Bind(product.rows, Unflatten(row, ExtentsOf(product.rows)));
  at.Bind(product.depth, Unflatten(depth, ExtentsOf(product.depth)));
  at.Bind(product.column, column);
  return at;
}

Expr Product::A(Expr row, Expr depth) const {
  const Expr a = stage_.As<Contraction>().a;
  return Select(Below(depth, k), At(row, depth, 0)(a), Zero(a->type));
}

Expr Product::B(Expr depth, Expr column) const {
  const Expr b = At(0, depth, column)(b_);
  const bool is_padded =
      b->kind == ExprKind::kLoad && k > 1 && !selection_.pipeline.FieldOf(b).packs.empty();
  return is_padded ? b : Select(Below(depth, k), b, Zero(b->type));
}

int64_t Product::RunOf(Expr operand, int64_t limit) const {
  const Exprs& depth = stage_.As<Contraction>().depth;
  const Exprs loads = LoadsIn({operand});
  Expr load = MainLoad(selection_.pipeline, loads);
  if (load.is_null() && !loads.empty()) load = loads[0];
  if (depth.empty() || load.is_null()) return 1;
  const Expr address = AddressOf(selection_.pipeline.FieldOf(load), load->operands);
  return FirstStep(address, depth.back()) == 1 ? std::min(inner_depth(), limit) : 1;
}

int64_t Product::RunOfA(int64_t limit) const { return RunOf(stage_.As<Contraction>().a, limit); }
int64_t Product::RunOfB(int64_t limit) const { return RunOf(b_, limit); }

Product::Reading Product::ReadingOfB() const {
  const Exprs loads = LoadsIn({b_});
  if (loads.empty()) return {};
  const Expr load = std::ranges::max(
      loads, {}, [&](Expr each) { return selection_.pipeline.FieldOf(each).count(); });
  const Field& field = selection_.pipeline.FieldOf(load);
  return {.along_columns =
              FirstStep(AddressOf(field, load->operands), stage_.As<Contraction>().column) == 1,
          .element_bytes = field.element_bytes()};
}

bool Product::HasPrologue() const {
  return std::ranges::any_of(Subexpressions({stage_.As<Contraction>().a}),
                             [](Expr part) { return part->computes(); });
}

int64_t Product::inner_depth() const {
  return stage_.As<Contraction>().depth.empty() ? 1
                                                : ExtentOf(stage_.As<Contraction>().depth.back());
}

int64_t Product::EpilogueBytes() const {
  const Store& store = stage_.stores[0];
  int64_t bytes = selection_.pipeline.field(store.field).element_bytes();
  for (const Expr load : LoadsIn({store.value})) {
    const Field& field = selection_.pipeline.FieldOf(load);
    if (field.count() >= batches * m * n && !field.is_constant()) bytes += field.element_bytes();
  }
  return bytes;
}

int64_t Product::EpilogueInstructions() const {
  int64_t instructions = 0;
  for (const Expr part : Subexpressions({stage_.stores[0].value}))
    instructions += InstructionsOf(part);
  return instructions;
}

void Product::Finish(KernelWriter& writer, int64_t lanes, Task& task) const {
  const Expr result = stage_.As<Contraction>().result;
  std::vector<Store> stores;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const Expr column = (Variable("vector", CeilDiv(n, lanes)) * lanes) + lane;
    Point point{.at = At(Variable("row", m), 0, column),
                .inside = All({Below(column, n), AtLeast(Variable("inside", 2), 1)})};
    point.at.Bind(result, Placeholder(absl::StrCat("sums[", lane, "]"), result->type));
    for (const Store& store : stage_.stores) stores.push_back(point.Place(store));
  }
  writer.AddAccessor("store",
                     absl::StrCat("int batch, int row, int vector, int inside, const ",
                                  ClType(result->type), "* sums"),
                     {}, std::move(stores));
  writer.Define("M", m);
  writer.Define("N", n);
  task.flops = 2 * batches * m * n * k;
}

GemmProblem Product::Problem() const {
  return {.batches = batches,
          .m = m,
          .n = n,
          .k = k,
          .gathers_a = RunOfA(4) < 4,
          .epilogue_instructions = EpilogueInstructions(),
          .epilogue_bytes = EpilogueBytes()};
}

std::string Product::Key() const {
  std::string_view family =
      stage_.As<Contraction>().result->type == DType::kInt32 ? "gemm_int32" : "gemm";
  if (uses_tensor_cores()) {
    family = selection_.options.precision == Precision::kFp16 ? "mma_fp16" : "mma_tf32";
  }
  return absl::StrCat(family, " b", batches, " m", m, " n", n, " k",
                      absl::StrJoin(ExtentsOf(stage_.As<Contraction>().depth), "x"), " run",
                      RunOfA(8), HasPrologue() ? " prologue" : "", " out", EpilogueBytes());
}

}  // namespace foldc
