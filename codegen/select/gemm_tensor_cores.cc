// The product on NVIDIA's tensor cores, in half or tf32.
#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"
#include "codegen/select/chunks.h"
#include "codegen/select/product.h"
#include "codegen/select/tensor_core_variants.h"

namespace foldc {
namespace {

// The chunk `chunk` of step `step` in a row of A, or in a column of B.
Exprs ChunkOf(const Product& product, bool of_a, int64_t chunks, int64_t elements) {
  const int64_t depth = chunks * elements;
  const Expr start =
      (LoopVariable("step", product.Steps(depth)) * depth) + (Variable("chunk", chunks) * elements);
  Exprs lanes;
  for (int64_t lane = 0; lane < elements; ++lane) {
    lanes.push_back(of_a ? product.A(Variable("row", product.m), start + lane)
                         : product.B(start + lane, Variable("row", product.n)));
  }
  return lanes;
}

// wgmma names each of a work-item's sums, which the preprocessor cannot do.
void DefineGroupMma(int64_t columns, bool halves, KernelWriter& writer) {
  const int64_t count = columns / 2;
  std::vector<std::string> numbers;
  std::vector<std::string> sums;
  for (int64_t i = 0; i < count; ++i) {
    numbers.push_back(absl::StrCat("%", i));
    sums.push_back(absl::StrCat("\"+f\"(sums[0][", i / 4, "][", i % 4, "])"));
  }
  // Last come: add to the sums, negate neither operand and, for halves, transpose neither.
  writer.Define("GROUP_MMA_TEXT",
                absl::StrCat("\"m64n", columns, halves ? "k16.f32.f16.f16" : "k8.f32.tf32.tf32",
                             " {", absl::StrJoin(numbers, ", "), "}, %", count, ", %", count + 1,
                             ", 1, 1, 1", halves ? ", 0, 0" : "", ";\""));
  writer.Define("GROUP_SUMS", absl::StrJoin(sums, ", "));
}

}  // namespace

Task SelectTensorCoreGemm(const Stage& stage, Selection& selection) {
  Task task;
  KernelWriter writer(selection, task);
  Product product(stage, selection);
  const int64_t elements = ChunkElements(selection);
  const bool halves = selection.options.precision == Precision::kFp16;
  product.PackWeights(1);
  GemmProblem problem = product.Problem();
  problem.elements = elements;
  problem.copies_a = IsCopiedChunk(ChunkOf(product, true, 4, elements), writer, selection);
  const MmaVariant variant = ChooseVariant(product.Key(), MmaVariants(problem, selection.target),
                                           problem, selection, task);

  constexpr std::string_view kParameters = "int batch, int row, int step, int chunk";
  AddChunkSource("A", kParameters, ChunkOf(product, true, variant.chunks, elements), writer,
                 selection);
  AddChunkSource("B", kParameters, ChunkOf(product, false, variant.chunks, elements), writer,
                 selection);
  // Each thread ends up with neighbouring columns that fill one 16-byte store.
  const bool narrow = selection.pipeline.field(stage.stores[0].field).element_bytes() <= 2;
  const int64_t lanes = narrow && variant.warp_n() % 32 == 0 ? 8 : 4;
  writer.PredicateStores();
  product.Finish(writer, lanes, task);
  writer.Define("HALVES", halves ? 1 : 0);
  writer.Define("LANES", lanes);
  writer.Define("BLOCK_M", variant.block_m);
  writer.Define("BLOCK_N", variant.block_n);
  writer.Define("WARPS_M", variant.warps_m);
  writer.Define("WARPS_N", variant.warps_n);
  writer.Define("SLICES", variant.slices);
  writer.Define("CHUNKS", variant.chunks);
  writer.Define("STAGES", variant.stages);
  writer.Define("IN_GROUPS", variant.in_groups ? 1 : 0);
  writer.Define("LAG", variant.lag());
  if (variant.in_groups) DefineGroupMma(variant.warp_n(), halves, writer);
  const Dim steps = product.Steps(variant.chunks * elements);
  writer.Define("STEPS", steps);
  writer.Define("HAS_FEW_STEPS", IsAtLeast(6, steps) ? 1 : 0);
  writer.Define("A_RUN", problem.gathers_a ? 1 : variant.chunks);
  writer.Define("B_RUN", product.RunOfB(4) < 4 ? 1 : variant.chunks);
  task.SetGroups(product.Blocks(variant.block_m, variant.block_n), variant.threads());
  task.local_memory_bytes = variant.LocalBytes(steps.is_number() ? steps.Fixed() : variant.stages);
  writer.Finish("mma", "gemm_tensor_cores.cl");
  return task;
}

}  // namespace foldc
