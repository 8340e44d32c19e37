// The product on NVIDIA's tensor cores, in half, tf32 or bytes.
#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/block_weights.h"
#include "codegen/select/chunks.h"
#include "codegen/select/product.h"
#include "codegen/select/tensor_core_variants.h"
#include "codegen/transform/byte_products.h"

namespace foldc {
namespace {

constexpr std::string_view kChunkParameters = "int batch, int row, int step, int chunk";

// The first depth of chunk `chunk` of step `step`.
Expr StartOfChunk(const Product& product, int64_t chunks, int64_t elements) {
  const int64_t depth = chunks * elements;
  return (LoopVariable("step", product.Steps(depth)) * depth) +
         (Variable("chunk", chunks) * elements);
}

// That chunk in a row of A, or in a column of B.
Exprs ChunkOf(const Product& product, bool of_a, int64_t chunks, int64_t elements) {
  const Expr start = StartOfChunk(product, chunks, elements);
  Exprs lanes;
  for (int64_t lane = 0; lane < elements; ++lane) {
    lanes.push_back(of_a ? product.A(Variable("row", product.m), start + lane)
                         : product.B(start + lane, Variable("row", product.n)));
  }
  return lanes;
}

// What chunk_of_codes takes for that chunk of B.
Exprs CodesOf(const Product& product, const BlockWeights& weights, int64_t chunks) {
  const Expr middle = Literal(DType::kFloat32, static_cast<double>(weights.middle));
  const Expr signs = IntegerLiteral(DType::kUint32, 0x88888888);
  Exprs parts = {weights.is_signed ? Apply(Op::kBitXor, {weights.word, signs}) : weights.word,
                 weights.zero.is_null() ? middle : Add(weights.zero, middle), weights.scale};
  for (Expr& part : parts)
    part = product.InB(part, StartOfChunk(product, chunks, 8), Variable("row", product.n));
  return parts;
}

// A chunk of A's bytes that is copied, and the word that fills it where it does not exist.
struct CopiedBytes {
  Run run;
  Expr filling;
};

std::optional<CopiedBytes> CopiedBytesOf(const Product& product, Expr word, int64_t chunks,
                                         const KernelWriter& writer) {
  const Expr row = Variable("row", product.m);
  const Expr start = StartOfChunk(product, chunks, 4);
  const Expr first = word->operands[0];
  const bool is_padded = first->kind == ExprKind::kSelect && first->operands[0]->is_index();
  const Expr inside = is_padded ? first->operands[0] : Expr(1);
  const Expr zero = Zero(first->type);
  const Expr padding = is_padded ? first->operands[2] : zero;
  Exprs bytes;
  for (int64_t lane = 0; lane < kChunkBytes; ++lane) {
    Expr byte = word->operands[lane % 4];
    if (is_padded) {
      if (byte->kind != ExprKind::kSelect || byte != Select(inside, byte->operands[1], padding))
        return std::nullopt;
      byte = Select(inside, byte->operands[1], zero);
    }
    bytes.push_back(product.InA(byte, row, start + (lane / 4)));
  }
  const std::optional<Run> run = writer.FindRun(bytes);
  if (!run) return std::nullopt;
  const Expr filling = Select(inside, Zero(word->type), WordOf(Exprs(4, padding)));
  return CopiedBytes{*run, padding == zero ? Zero(word->type) : product.InA(filling, row, start)};
}

// wgmma names each of a work-item's sums, which the preprocessor cannot do.
void DefineGroupMma(int64_t columns, bool halves, std::string_view bytes, KernelWriter& writer) {
  const int64_t count = columns / 2;
  std::vector<std::string> numbers;
  std::vector<std::string> sums;
  for (int64_t i = 0; i < count; ++i) {
    numbers.push_back(absl::StrCat("%", i));
    sums.push_back(
        absl::StrCat(bytes.empty() ? "\"+f\"" : "\"+r\"", "(sums[0][", i / 4, "][", i % 4, "])"));
  }
  const std::string types = !bytes.empty() ? absl::StrCat("k32.s32.", bytes, ".s8")
                            : halves       ? "k16.f32.f16.f16"
                                           : "k8.f32.tf32.tf32";
  // Last come: add to the sums, negate neither of two floats and, for halves, transpose neither.
  writer.Define("GROUP_MMA_TEXT",
                absl::StrCat("\"m64n", columns, types, " {", absl::StrJoin(numbers, ", "), "}, %",
                             count, ", %", count + 1, ", 1", bytes.empty() ? ", 1, 1" : "",
                             halves ? ", 0, 0" : "", ";\""));
  writer.Define("GROUP_SUMS", absl::StrJoin(sums, ", "));
}

}  // namespace

Task SelectTensorCoreGemm(const Stage& stage, Selection& selection) {
  Task task;
  KernelWriter writer(selection, task);
  Product product(stage, selection);
  const Expr a = stage.As<Contraction>().a;
  const bool has_words = MultipliesWords(stage.As<Contraction>());
  const std::string_view bytes = !has_words ? "" : a->type == DType::kInt32 ? "s8" : "u8";
  const int64_t elements = has_words ? 4 : ChunkElements(selection);
  const bool halves = elements == 8;
  const auto copied_bytes = [&](int64_t chunks) {
    return has_words ? CopiedBytesOf(product, a, chunks, writer) : std::nullopt;
  };
  product.PackWeights(1);
  GemmProblem problem = product.Problem();
  problem.elements = elements;
  problem.copies_a =
      copied_bytes(4) || IsCopiedChunk(ChunkOf(product, true, 4, elements), writer, selection);
  const Exprs& depth = stage.As<Contraction>().depth;
  const std::optional<BlockWeights> codes =
      halves && depth.size() == 1 ? AsBlockWeights(product.b(), depth[0], elements) : std::nullopt;
  problem.expands_b = codes && codes->bits == 4;
  const MmaVariant variant = ChooseVariant(product.Key(), MmaVariants(problem, selection.target),
                                           problem, selection, task);

  if (const std::optional<CopiedBytes> copied = copied_bytes(variant.chunks)) {
    AddCopiedChunkSource("A", kChunkParameters, copied->run, copied->filling, writer);
  } else {
    AddChunkSource("A", kChunkParameters, ChunkOf(product, true, variant.chunks, elements), writer,
                   selection);
  }
  AddChunkSource("B", kChunkParameters,
                 problem.expands_b ? CodesOf(product, *codes, variant.chunks)
                                   : ChunkOf(product, false, variant.chunks, elements),
                 writer, selection);
  writer.Define("B_IS_CODES", problem.expands_b ? 1 : 0);
  // Each thread ends up with neighbouring columns that fill one 16-byte store.
  const int stored_bytes = selection.pipeline.field(stage.stores[0].field).element_bytes();
  int64_t lanes = std::max(kChunkBytes / stored_bytes, int64_t{4});
  while (variant.warp_n() % (4 * lanes) != 0) lanes /= 2;
  writer.PredicateStores();
  product.Finish(writer, lanes, task);
  writer.Define("HALVES", halves ? 1 : 0);
  writer.Define("BYTES", has_words ? 1 : 0);
  writer.Define("SIGNED_BYTES", bytes == "s8" ? 1 : 0);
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
  if (variant.in_groups) DefineGroupMma(variant.warp_n(), halves, bytes, writer);
  const Dim steps = product.Steps(variant.chunks * elements);
  writer.Define("STEPS", steps);
  writer.Define("HAS_FEW_STEPS", IsAtLeast(6, steps) ? 1 : 0);
  writer.Define("A_RUN", problem.gathers_a ? 1 : variant.chunks);
  writer.Define("B_RUN", product.RunOfB(4) < 4 && !problem.expands_b ? 1 : variant.chunks);
  task.SetGroups(product.Blocks(variant.block_m, variant.block_n), variant.threads());
  // A prologue's constants are in flight beside the elements.
  if (!problem.copies_a && !problem.gathers_a)
    task.registers += 2 * elements * variant.block_m * variant.chunks / variant.threads();
  task.local_memory_bytes = variant.LocalBytes(steps.is_number() ? steps.Fixed() : variant.stages);
  writer.Finish("mma", "gemm_tensor_cores.cl");
  return task;
}

}  // namespace foldc
