#ifndef FOLDC_CODEGEN_SELECT_PRODUCT_H_
#define FOLDC_CODEGEN_SELECT_PRODUCT_H_

#include <string>
#include <vector>

#include "codegen/select/ranking.h"
#include "codegen/select/writer.h"

namespace foldc {

inline constexpr int64_t kMaxGemvRows = 4;
inline constexpr int64_t kTiledPanel = 32;

// A contraction as `batches` products of an m by k and a k by n matrix: what the GEMM kernels
// share. Its expressions are in terms of the templates' variable `batch`.
class Product {
 public:
  Product(const Stage& stage, Selection& selection);

  // Repacks the right operand's weights in panels of `panel` columns, each row-major, so a panel of
  // 1 runs along the depth. Does nothing unless they are read without padding or gathering.
  void PackWeights(int64_t panel);
  bool uses_tensor_cores() const;
  // The width of a tile, and so of a panel, where GEMMs use no local memory.
  int64_t RegisterColumns() const;

  // Zero past the depth's end. Past the last row or column they are of no meaning, but safe.
  Expr A(Expr row, Expr depth) const;
  Expr B(Expr depth, Expr column) const { return InB(b_, depth, column); }
  // The same for other values of a row and a depth, and for parts of b().
  Expr InA(Expr a, Expr row, Expr depth) const;
  Expr InB(Expr value, Expr depth, Expr column) const;
  Expr b() const { return b_; }
  // How many elements of a row of A, or of a column of B, are neighbours in memory, up to `limit`.
  int64_t RunOfA(int64_t limit) const;
  int64_t RunOfB(int64_t limit) const;
  // How the largest field of B lies in memory.
  struct Reading {
    bool along_columns = false;
    int64_t columns = 1;  // How many then lie side by side.
    int element_bytes = 4;
  };
  Reading ReadingOfB() const;
  // Whether A is computed, not just read.
  bool HasPrologue() const;

  // Adds the accessor store(batch, row, vector, inside, sums) for `lanes` columns from vector *
  // lanes on, and defines the sizes and ELEMENT. It stores only if `inside`, but loads in any case.
  void Finish(KernelWriter& writer, int64_t lanes, Task& task) const;

  // How many steps of `depth` the main loop takes. It may fetch one even if the depth is 0.
  Dim Steps(int64_t depth) const { return Dim::Max(CeilDiv(k, depth), 1); }
  // Up to `most`, and as few as need no more tiles.
  int64_t RowsOfTile(int64_t most) const {
    return m.is_number() || typical_m < most ? CeilDiv(typical_m, CeilDiv(typical_m, most)) : most;
  }
  Dim Blocks(int64_t block_m, int64_t block_n) const {
    return batches * CeilDiv(m, block_m) * CeilDiv(n, block_n);
  }
  // Defines STEPS, and FLUSH: if that is not 0, each sum, which takes `terms` a step, moves into a
  // second one every so many steps.
  void DefineSteps(KernelWriter& writer, int64_t depth, int64_t terms, int64_t team = 1) const;

  // Defines FACTOR, the type that is multiplied, and HALF_TERMS.
  void DefineFactors(KernelWriter& writer) const;

  GemmProblem Problem() const;
  // Names the problem for tuning.
  std::string Key() const;
  // The size of the innermost axis of the depth.
  Dim inner_depth() const;
  // Bytes that the epilogue reads and writes for each result.
  int64_t EpilogueBytes() const;
  // Roughly the instructions that it takes for each.
  int64_t EpilogueInstructions() const;

  Dim batches;
  Dim m;
  Dim n;
  Dim k;
  int64_t typical_m;  // What the kernel is chosen for.

 private:
  Substitution At(Expr row, Expr depth, Expr column) const;
  int64_t RunOf(Expr operand, int64_t limit) const;

  bool WantsWeightsInImage() const;
  void PutWeightsInImage();

  const Stage& stage_;
  Selection& selection_;
  Expr b_;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_PRODUCT_H_
