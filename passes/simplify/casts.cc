#include <cstdint>

#include "passes/simplify/build.h"
#include "passes/simplify/match.h"
#include "passes/simplify/rewrites.h"

namespace foldc {
namespace {

// The binary digits that a type holds exactly; 0 for the types whose casts have rules of their own.
int Digits(DType type) {
  switch (type) {
    case DType::kBool:
      return 1;
    case DType::kBFloat16:
      return 8;
    case DType::kFloat16:
      return 11;
    case DType::kFloat32:
      return 24;
    case DType::kFloat64:
      return 53;
    default:
      if (!IsInteger(type) || BitsOf(type) < 8) return 0;
      return BitsOf(type) - (IsSignedInteger(type) ? 1 : 0);
  }
}

bool HoldsEveryValue(DType wide, DType narrow) {
  if (Digits(narrow) == 0 || Digits(wide) < Digits(narrow)) return false;
  if (IsFloat(narrow)) return IsFloat(wide) && BitsOf(wide) > BitsOf(narrow);
  return !IsSignedInteger(narrow) || IsFloat(wide) || IsSignedInteger(wide);
}

bool CanSkipMiddle(DType from, DType middle, DType to) {
  if (Digits(to) == 0) return false;
  // Integers wrap, so only the low bits matter.
  if (IsInteger(from) && IsInteger(middle) && IsInteger(to) && Digits(from) > 0 &&
      BitsOf(to) <= BitsOf(middle)) {
    return true;
  }
  if (!HoldsEveryValue(middle, from)) return false;
  // Out of range, a float does not wrap as the integer behind it would.
  return IsFloat(from) || !IsFloat(middle) || !IsInteger(to) || HoldsEveryValue(to, from);
}

}  // namespace

bool RemoveNoOpCast(Node& node, Rewriter& rewriter) {
  const DType to = node.output()->dtype();
  if (to == DType::kUndefined) return false;
  if (node.input(0)->dtype() == to) return ReplaceNode(node, node.input(0), rewriter);
  if (node.Is("Cast")) return false;
  Attributes attributes = node.attributes();
  attributes.Set("to", static_cast<int64_t>(to));
  return ReplaceNode(node, rewriter.Emit("Cast", {node.input(0)}, attributes), rewriter);
}

bool MergeCasts(Node& node, Rewriter& rewriter) {
  const Node* inner = Feeder(node, 0, "Cast", rewriter);
  if (inner == nullptr) return false;
  if (!CanSkipMiddle(inner->input(0)->dtype(), node.input(0)->dtype(), node.output()->dtype())) {
    return rewriter.Missed(node, "the Cast before it may change values");
  }
  rewriter.SetInput(node, 0, inner->input(0));
  return true;
}

}  // namespace foldc
