#include "codegen/select/product.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_join.h"
#include "codegen/ir/codes.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/packing.h"
#include "codegen/select/tiling.h"
#include "codegen/transform/byte_products.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

// Then a work-item loads a word of each of four columns at once.
constexpr int64_t kLeastPanelOfCodes = 4;

}  // namespace

Product::Product(const Stage& stage, Selection& selection)
    : batches(CountOf(stage.As<Contraction>().batch)),
      m(CountOf(stage.As<Contraction>().rows)),
      n(ExtentOf(stage.As<Contraction>().column)),
      k(CountOf(stage.As<Contraction>().depth)),
      typical_m(selection.rows > 0 ? selection.rows : Typical(m)),
      stage_(stage),
      selection_(selection),
      b_(stage.As<Contraction>().b) {}

bool Product::uses_tensor_cores() const {
  if (MultipliesWords(stage_.As<Contraction>()))
    return selection_.target.Has(runtime::kTensorCores);
  return selection_.uses_tensor_cores() && stage_.As<Contraction>().result->type == DType::kFloat32;
}

// Only beside other images, since a kernel that has one joins no others.
bool Product::WantsWeightsInImage() const {
  const Pipeline& pipeline = selection_.pipeline;
  const auto is_image = [&](FieldId id) { return pipeline.field(id).is_image; };
  return selection_.target.weights_in_images && !selection_.in_one_group &&
         b_->kind == ExprKind::kLoad && pipeline.FieldOf(b_).is_constant() &&
         b_->type == DType::kFloat32 && pipeline.FieldOf(b_).dtype != DType::kBFloat16 &&
         (is_image(stage_.stores[0].field) || std::ranges::any_of(stage_.Reads(), is_image));
}

// A panel of four columns is a row of texels.
void Product::PutWeightsInImage() {
  Field image = selection_.pipeline.FieldOf(b_);
  if (image.packs.empty()) return;
  const auto [width, height] = ImageSizeOf(image);
  if (std::max(width, height) > selection_.target.max_image_side) return;
  image.is_image = true;
  b_ = selection_.pipeline.Load(selection_.AddConstant(std::move(image)), b_->operands);
}

void Product::PackWeights(int64_t panel) {
  // A CPU is bound by converting halves, not by reading them.
  const bool halves =
      selection_.options.precision == Precision::kFp16 && selection_.target.Has(runtime::kGpu);
  const Narrowing narrowing = halves                ? Narrowing::kHalf
                              : uses_tensor_cores() ? Narrowing::kTf32
                                                    : Narrowing::kNone;
  if (std::ranges::any_of(Subexpressions({b_}), [](Expr part) { return IsPacked(part->type); }))
    panel = std::max(panel, kLeastPanelOfCodes);
  const bool wants_image = WantsWeightsInImage();
  if (wants_image) panel = kTexelChannels;
  Substitution packing;
  packing.OnLoad([&](Expr load) {
    return PackedInPanels(load, stage_.As<Contraction>(), panel,
                          load == b_ ? narrowing : Narrowing::kNone, selection_);
  });
  b_ = packing(b_);
  if (wants_image) PutWeightsInImage();
}

int64_t Product::RegisterColumns() const {
  return std::clamp<int64_t>(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(Typical(n)))),
                             4, selection_.target.register_tile.columns);
}

Substitution Product::At(Expr row, Expr depth, Expr column) const {
  const Contraction& product = stage_.As<Contraction>();
  Substitution at(product.batch, Unflatten(Variable("batch", batches), ExtentsOf(product.batch)));
  at.Bind(product.rows, Unflatten(row, ExtentsOf(product.rows)));
  at.Bind(product.depth, Unflatten(depth, ExtentsOf(product.depth)));
  at.Bind(product.column, column);
  return at;
}

Expr Product::A(Expr row, Expr depth) const { return InA(stage_.As<Contraction>().a, row, depth); }

Expr Product::InA(Expr a, Expr row, Expr depth) const {
  return Select(Below(depth, k), At(row, depth, 0)(a), Zero(a->type));
}

Expr Product::InB(Expr value, Expr depth, Expr column) const {
  const Expr b = At(0, depth, column)(value);
  const bool is_padded =
      b->kind == ExprKind::kLoad && k != 1 && !selection_.pipeline.FieldOf(b).packs.empty();
  return is_padded ? b : Select(Below(depth, k), b, Zero(b->type));
}

int64_t Product::RunOf(Expr operand, int64_t limit) const {
  const Exprs& depth = stage_.As<Contraction>().depth;
  const Exprs loads = LoadsIn({operand});
  Expr load = MainLoad(selection_.pipeline, loads);
  if (load.is_null() && !loads.empty()) load = loads[0];
  if (depth.empty() || load.is_null()) return 1;
  const Expr address = AddressOf(selection_.pipeline.FieldOf(load), load->operands);
  const int64_t step = MultipliesWords(stage_.As<Contraction>()) && operand != b_ ? 4 : 1;
  return FirstStep(address, depth.back()) == step ? std::min(Typical(inner_depth()), limit) : 1;
}

int64_t Product::RunOfA(int64_t limit) const { return RunOf(stage_.As<Contraction>().a, limit); }
int64_t Product::RunOfB(int64_t limit) const { return RunOf(b_, limit); }

Product::Reading Product::ReadingOfB() const {
  const Exprs loads = LoadsIn({b_});
  if (loads.empty()) return {};
  const Expr load = std::ranges::max(
      loads, {}, [&](Expr each) { return selection_.pipeline.FieldOf(each).typical_count(); });
  const Field& field = selection_.pipeline.FieldOf(load);
  return {.along_columns =
              FirstStep(AddressOf(field, load->operands), stage_.As<Contraction>().column) == 1,
          .columns = field.packs.empty() ? Typical(n) : field.shape.back().Fixed(),
          .element_bytes = field.element_bytes()};
}

bool Product::HasPrologue() const {
  return std::ranges::any_of(Subexpressions({stage_.As<Contraction>().a}),
                             [](Expr part) { return part->computes(); });
}

Dim Product::inner_depth() const {
  return stage_.As<Contraction>().depth.empty() ? 1
                                                : ExtentOf(stage_.As<Contraction>().depth.back());
}

int64_t Product::EpilogueBytes() const {
  const Store& store = stage_.stores[0];
  int64_t bytes = selection_.pipeline.field(store.field).element_bytes();
  for (const Expr load : LoadsIn({store.value})) {
    const Field& field = selection_.pipeline.FieldOf(load);
    if (field.typical_count() >= Typical(batches * m * n) && !field.is_constant())
      bytes += field.element_bytes();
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
  // Signed sums must wrap, and only unsigned ones may.
  const bool is_signed = IsSignedInteger(result->type);
  std::vector<Store> stores;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const Expr column = (Variable("vector", CeilDiv(n, lanes)) * lanes) + lane;
    Point point{.at = At(Variable("row", m), 0, column),
                .inside = All({Below(column, n), AtLeast(Variable("inside", 2), 1)})};
    point.at.Bind(
        result,
        Placeholder(absl::StrCat(is_signed ? "(" + std::string(ClType(result->type)) + ")" : "",
                                 "sums[", lane, "]"),
                    result->type));
    if (const Expr next = stage_.As<Contraction>().next_result; !next.is_null()) {
      if (lane % 2 == 1) continue;
      point.at.Bind(next, Placeholder(absl::StrCat("sums[", lane + 1, "]"), next->type));
    }
    for (const Store& store : stage_.stores) stores.push_back(point.Place(store));
  }
  writer.AddAccessor("store", "int batch, int row, int vector, int inside, const ELEMENT* sums", {},
                     std::move(stores));
  writer.Define("ELEMENT", absl::StrCat(is_signed ? "u" : "", ClType(result->type)));
  writer.Define("ADD_PRODUCT", !MultipliesWords(stage_.As<Contraction>()) ? "ADD_PLAIN_PRODUCT"
                               : stage_.As<Contraction>().a->type == DType::kInt32
                                   ? "ADD_SIGNED_DOTS"
                                   : "ADD_UNSIGNED_DOTS");
  writer.Define("M", m);
  writer.Define("N", n);
  const bool takes_words = MultipliesWords(stage_.As<Contraction>()) && uses_tensor_cores();
  task.flops = (takes_words ? 8 : 2) * Typical(batches * m * n * k);
}

void Product::DefineSteps(KernelWriter& writer, int64_t depth, int64_t terms, int64_t team) const {
  // A float sum of this many equal terms is off by some 6e-5.
  constexpr int64_t kMaxPlainTerms = 6144;
  constexpr int64_t kFlushedTerms = 1024;
  const Dim steps = Steps(depth);
  const bool is_plain = stage_.As<Contraction>().result->type != DType::kFloat32 ||
                        IsAtLeast(kMaxPlainTerms, CeilDiv(steps, team) * terms);
  writer.Define("STEPS", steps);
  writer.Define("FLUSH", is_plain ? 0 : CeilDiv(kFlushedTerms, terms));
}

void Product::DefineFactors(KernelWriter& writer) const {
  const bool halves = selection_.options.half_arithmetic &&
                      selection_.options.precision == Precision::kFp16 &&
                      selection_.target.Has(runtime::kGpu) &&
                      stage_.As<Contraction>().result->type == DType::kFloat32;
  writer.Define("FACTOR", halves ? "HALF" : "ELEMENT");
  writer.Define("HALF_TERMS", halves ? 4 : 0);
}

GemmProblem Product::Problem() const {
  return {.batches = Typical(batches),
          .m = typical_m,
          .n = Typical(n),
          .k = Typical(k),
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
  if (MultipliesWords(stage_.As<Contraction>()))
    family = uses_tensor_cores() ? "mma_bytes" : "gemm_bytes";
  return absl::StrCat(family, " b", Typical(batches), " m", typical_m, " n", Typical(n), " k",
                      absl::StrJoin(Typical(ExtentsOf(stage_.As<Contraction>().depth)), "x"),
                      " run", RunOfA(8), HasPrologue() ? " prologue" : "", " out", EpilogueBytes());
}

}  // namespace foldc
