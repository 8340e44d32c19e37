// If, Loop and Scan as stages between jumps. Lowering has removed those that need no jump. Where
// the path that a run takes decides a size, the host sets that size on the way.
#ifndef FOLDC_CODEGEN_OPS_CONTROL_FLOW_H_
#define FOLDC_CODEGEN_OPS_CONTROL_FLOW_H_

#include <vector>

#include "codegen/ops/builder.h"

namespace foldc {

// What control flow needs of the translation around it.
class Scope {
 public:
  virtual ~Scope() = default;

  // Whether the host has the size by now.
  virtual bool IsKnown(const Dim& size) const = 0;
  // Takes those of `sizes` that are lone roots as known from now on.
  virtual void Learn(DimSpan sizes) = 0;
  // Adds a subgraph's stages, given the fields of its inputs and, for a loop's, of its counter.
  // Returns the fields of its outputs, or nothing if one of its nodes was refused.
  virtual absl::StatusOr<std::optional<std::vector<FieldId>>> AddBody(
      const Graph& body, const std::vector<FieldId>& inputs, std::optional<FieldId> counter) = 0;
};

// Sizes that the host sets, all at once.
class LateSizes {
 public:
  void Set(const Dim& late, const Dim& value);
  // Sets each of `shape` that is among `late` to the size of `values` in its place.
  void SetShape(DimSpan shape, DimSpan late, DimSpan values);
  void Finish(StageBuilder& builder) &&;

 private:
  Flow flow_{.kind = Flow::Kind::kSetSizes};
};

bool IsControlFlow(const Node& node);

// The sizes in the types of `values` that are not known yet, which only control flow can set.
Dims NewSizesOf(ValueSpan values, const Scope& scope);

// Declines one that jumps cannot express.
absl::Status CheckControlFlow(const Node& node);
absl::Status CheckLoop(const Node& node);

// The node has passed that check. Its outputs that are not used have no fields; `late` are the new
// sizes of the others.
absl::Status AddControlFlow(StageBuilder& builder, DimSpan late, Scope& scope);
absl::Status AddLoop(StageBuilder& builder, DimSpan late, Scope& scope);

// Pins the temporaries that have a jump or a label among their stages, so that fusion moves no work
// across one.
void PinAcrossJumps(Pipeline& pipeline);

inline bool IsWanted(const Value* output) { return output != nullptr && output->is_used(); }

inline bool IsAbsentOrSingle(const Value* value) {
  return value == nullptr || (value->type().dims && Count(*value->type().dims).Is(1));
}

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_CONTROL_FLOW_H_
