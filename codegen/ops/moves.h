#ifndef FOLDC_CODEGEN_OPS_MOVES_H_
#define FOLDC_CODEGEN_OPS_MOVES_H_

#include <vector>

#include "codegen/ops/builder.h"

namespace foldc {

// Copies between fields, in which none reads what another writes. A few of them share a stage.
class Moves {
 public:
  explicit Moves(StageBuilder& builder) : builder_(&builder) {}

  // To a field of one element.
  void Set(FieldId target, Expr value);
  // Their shapes are equal when it runs, however they are spelt.
  void Copy(FieldId target, FieldId source);
  // To the slice of `target` at `position` on `axis`.
  void Put(FieldId target, int axis, Expr position, FieldId source);

  void Finish() &&;

 private:
  // A store at every point of a shape, in terms of AxesOf(shape).
  struct Move {
    Dims shape;
    Store store;
  };

  void Add(Dims shape, Store store);
  void AddStage(absl::Span<const Move> moves);

  StageBuilder* builder_;
  std::vector<Move> moves_;  // Of fixed shapes.
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_MOVES_H_
