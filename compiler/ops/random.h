// Random numbers, the same on every device. Each is SplitMix64's hash of the caller's seed, the
// turns of the loops around its node, the node's own seed and its position. No state is kept.
#ifndef FOLDC_COMPILER_OPS_RANDOM_H_
#define FOLDC_COMPILER_OPS_RANDOM_H_

#include <cstdint>

#include "compiler/ops/operands.h"

namespace foldc {

// The key for item `number` of what `key` stands for. A Word is 64 unsigned bits.
template <typename Word>
Word Subkey(Word key, Word number) {
  Word bits = key + ((number + Word(1)) * Word(0x9e3779b97f4a7c15));
  bits = (bits ^ (bits >> Word(30))) * Word(0xbf58476d1ce4e5b9);
  bits = (bits ^ (bits >> Word(27))) * Word(0x94d049bb133111eb);
  return bits ^ (bits >> Word(31));
}

// Its attribute, or else a number that follows from the name of its output.
float SeedOf(const Node& node);

// RandomUniformLike, by which the others are defined. An element is `low` + `step` times the top
// `bits` bits of its key.
struct UniformView {
  DType dtype = DType::kUndefined;
  uint64_t stream = 0;  // The node's number under the key of its turn, which no turn has.
  int bits = 0;
  double low = 0;
  double step = 0;
};
absl::StatusOr<UniformView> ReadUniform(const Operands& operands);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_RANDOM_H_
