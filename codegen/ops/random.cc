#include "codegen/ops/random.h"

#include <array>
#include <concepts>

#include "codegen/ir/seed.h"
#include "compiler/ops/random.h"

namespace foldc {
namespace {

// An expression, as Subkey computes with it.
class Word {
 public:
  explicit Word(Expr value) : bits_(Convert(value, DType::kUint64)) {}
  explicit Word(std::integral auto number)
      : bits_(IntegerLiteral(DType::kUint64, static_cast<int64_t>(number))) {}

  Expr bits() const { return bits_; }

  friend Word operator+(Word a, Word b) { return Word(Add(a.bits_, b.bits_)); }
  friend Word operator*(Word a, Word b) { return Word(Multiply(a.bits_, b.bits_)); }
  friend Word operator^(Word a, Word b) { return Word(Apply(Op::kBitXor, {a.bits_, b.bits_})); }
  friend Word operator>>(Word a, Word b) {
    return Word(Apply(Op::kShiftRight, {a.bits_, b.bits_}));
  }

 private:
  Expr bits_;
};

absl::Status RandomUniformLike(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const UniformView view, ReadUniform(builder.operands()));
  Word key = Subkey(Word(CallSeed()), Word(0));
  for (int loop = 0; builder.has(loop); ++loop)
    key = Subkey(key, Word(builder.In(loop, AxesOf(builder.shape(loop)))));
  key = Subkey(key, Word(view.stream));
  const DType real = view.dtype == DType::kFloat64 ? view.dtype : DType::kFloat32;
  builder.Map(builder.output(), [&](const Exprs& index) {
    const Word drawn =
        Subkey(key, Word(Flatten(index, builder.output_shape()))) >> Word(64 - view.bits);
    return MultiplyAdd(Convert(drawn.bits(), real), Literal(real, view.step),
                       Literal(real, view.low));
  });
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({
    {"RandomUniformLike", RandomUniformLike, true},
});

}  // namespace

absl::Span<const OpStages> RandomOps() { return kOps; }

}  // namespace foldc
