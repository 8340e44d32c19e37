// Expressions that say how one element of a tensor is computed. Equal expressions are one object,
// so comparing them is free and common subexpressions are shared by construction.
//
// *Indexes* are integers with a known range; they simplify as they are built (index.h). A condition
// is an index in [0, 1]. One that depends on sizes which each call decides is *free* (sizes.h).
// *Values* have an element type (value.h).
#ifndef FOLDC_CODEGEN_IR_EXPR_H_
#define FOLDC_CODEGEN_IR_EXPR_H_

#include <concepts>
#include <deque>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "codegen/ir/op.h"
#include "compiler/ir/dim.h"
#include "compiler/tensor/dtype.h"
#include "compiler/tensor/shape.h"

namespace foldc {

inline constexpr DType kIndexType = DType::kUndefined;

// Stands for a bound that depends on free sizes.
inline constexpr int64_t kUnbounded = int64_t{1} << 60;

struct ExprNode;

class Expr {
 public:
  Expr() = default;
  Expr(int64_t index);    // NOLINT(google-explicit-constructor)
  Expr(const Dim& size);  // NOLINT(google-explicit-constructor)
  explicit Expr(std::floating_point auto) = delete;
  explicit Expr(const ExprNode& node) : node_(&node) {}

  const ExprNode* operator->() const { return node_; }
  bool is_null() const { return node_ == nullptr; }
  bool operator==(const Expr&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Expr expr) {
    return Hash::combine(std::move(hash), expr.node_);
  }

 private:
  const ExprNode* node_ = nullptr;
};

using Exprs = std::vector<Expr>;
using ExprSpan = absl::Span<const Expr>;

enum class ExprKind : uint8_t {
  kVariable,     // `text`. A free one's extent is size number `number`.
  kSum,          // `number` + `coefficients` . `operands`; a constant index has no operands.
  kDivide,       // An index / `number`, or / the kSize operands[1].
  kModulo,       // Likewise.
  kNonNegative,  // An index >= 0.
  kAnd,          // Of conditions.
  kSelect,       // operands[0] ? operands[1] : operands[2]
  kOp,           // `op` of the operands.
  kLoad,         // Field `number` at `operands`; zero outside its shape.
  kRead,         // Field `number` at address operands[0] if operands[1], else zero.
  kTexel,        // Image field `number` at x = operands[0], y = operands[1], as a float4.
  kLiteral,      // The integer `number`, or the double with those bits.
  kFormula,  // OpenCL C `text` with $0, $1, ... for the operands. It takes `number` instructions.
  kSize,     // Size number `number` of the arena. It is not negative.
  kScale,    // An index that is no sum, times a kSize.
};

struct ExprNode {
  bool is_index() const { return type == kIndexType; }
  bool is_constant() const { return kind == ExprKind::kSum && operands.empty(); }

  bool computes() const { return kind == ExprKind::kOp || kind == ExprKind::kFormula; }

  ExprKind kind = ExprKind::kSum;
  Op op = Op::kNone;
  DType type = kIndexType;
  int64_t number = 0;
  std::string text;
  Exprs operands;
  Ints coefficients;
  int64_t min = 0;  // Of an index; inclusive.
  int64_t max = 0;
  // Whether it changes in a kernel's main loop. Sums put such terms last, so the rest is hoisted.
  bool in_loop = false;
  bool is_free =
      false;          // Of an index: whether sizes.h knows its range better than `min` and `max`.
  uint64_t hash = 0;  // Of the structure, and the same in every run.
  // The same for other fields and sizes, so that like stages get one text and share a kernel.
  uint64_t likeness = 0;
};

// What an arena knows of free sizes.
struct SizeFacts {
  std::deque<Dim> sizes;
  absl::flat_hash_map<std::string, int64_t> numbers;  // By KeyOfDim, as is the next.
  absl::flat_hash_map<std::string, int64_t> typical;  // Of roots, and of whatever has been asked.
  absl::flat_hash_map<Expr, std::pair<Dim, Dim>> ranges;
};

// Owns the expressions that this thread makes while it lives.
class ExprArena {
 public:
  ExprArena();
  ExprArena(const ExprArena&) = delete;
  ExprArena& operator=(const ExprArena&) = delete;
  ~ExprArena();

  // The one expression equal to `node`, as it is: the builders in index.h and value.h simplify.
  static Expr Intern(ExprNode node);
  static SizeFacts& facts();

 private:
  struct Hash {
    size_t operator()(const ExprNode* node) const { return node->hash; }
  };
  struct Equal {
    bool operator()(const ExprNode* a, const ExprNode* b) const;
  };

  std::deque<ExprNode> nodes_;
  absl::flat_hash_set<const ExprNode*, Hash, Equal> known_;
  SizeFacts facts_;
  ExprArena* outer_;
};

// Every distinct expression in `roots`, operands first.
Exprs Subexpressions(ExprSpan roots);

bool Mentions(Expr expr, Expr part);

// Replaces variables and loads, all at once, and simplifies what that changes.
class Substitution {
 public:
  Substitution() = default;
  Substitution(ExprSpan from, ExprSpan to) { Bind(from, to); }

  // An axis of size one is the constant 0, not a variable; binding it does nothing.
  void Bind(Expr from, Expr to);
  void Bind(ExprSpan from, ExprSpan to);
  // Gets each remaining load, its index already replaced, and returns what stands for it.
  void OnLoad(std::function<Expr(Expr)> replace) { on_load_ = std::move(replace); }

  Expr operator()(Expr expr);
  Exprs operator()(ExprSpan exprs);

 private:
  absl::flat_hash_map<Expr, Expr> replaced_;
  std::function<Expr(Expr)> on_load_;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_EXPR_H_
