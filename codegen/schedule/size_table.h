#ifndef FOLDC_CODEGEN_SCHEDULE_SIZE_TABLE_H_
#define FOLDC_CODEGEN_SCHEDULE_SIZE_TABLE_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "codegen/ir/pipeline.h"
#include "codegen/print/body.h"
#include "compiler/ir/polynomial.h"
#include "runtime/plan/plan.h"

namespace foldc {

// Writes the program by which the host works out one signature's sizes.
class SizeTable {
 public:
  // `inputs` are the shapes of the signature's inputs.
  SizeTable(absl::Span<const Dims> inputs, const Pipeline& pipeline);

  runtime::SizeId IdOf(const Dim& size);
  runtime::Argument ArgumentFor(const SizeUse& use);
  // Each margin once.
  std::vector<runtime::SizeCheck> ChecksFor(absl::Span<const Requirement> requirements);

  // The bytes of the fields that lie on an input.
  void AddRoomForState(const Pipeline& pipeline);
  std::vector<runtime::SizeId> RoomOf(int input) { return room_[input]; }

  const std::vector<runtime::Size>& sizes() const { return sizes_; }

 private:
  using Kind = runtime::Size::Kind;

  runtime::SizeId Add(Kind kind, int64_t a, int64_t b = 0);
  runtime::SizeId IdOf(const Symbol& symbol);

  std::vector<runtime::Size> sizes_;
  absl::flat_hash_map<std::tuple<Kind, int64_t, int64_t>, runtime::SizeId> ids_;
  absl::flat_hash_map<std::string, runtime::SizeId> symbols_;  // By their keys.
  absl::flat_hash_map<int, std::vector<runtime::SizeId>> room_;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_SIZE_TABLE_H_
