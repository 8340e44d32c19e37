#include "codegen/ir/expr.h"

#include <algorithm>

#include "codegen/ir/index.h"
#include "codegen/ir/sizes.h"
#include "codegen/ir/value.h"

namespace foldc {
namespace {

thread_local ExprArena* current_arena = nullptr;

uint64_t Mix(uint64_t hash, uint64_t part) {
  hash = (hash ^ part) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

uint64_t HashOf(const ExprNode& node, int64_t number, uint64_t ExprNode::* of_operand) {
  uint64_t hash =
      Mix(static_cast<uint64_t>(node.kind) + 1,
          (static_cast<uint64_t>(node.type) << 8) + (static_cast<uint64_t>(node.op) << 16));
  for (const int64_t part : {number, node.min, node.max}) hash = Mix(hash, part);
  for (const char letter : node.text) hash = Mix(hash, letter);
  for (const Expr operand : node.operands) hash = Mix(hash, operand.operator->()->*of_operand);
  for (const int64_t coefficient : node.coefficients) hash = Mix(hash, coefficient);
  return hash;
}

void Collect(Expr expr, absl::flat_hash_set<Expr>& seen, Exprs& order) {
  if (!seen.insert(expr).second) return;
  for (const Expr operand : expr->operands) Collect(operand, seen, order);
  order.push_back(expr);
}

Expr WithOperands(Expr expr, Exprs operands) {
  switch (expr->kind) {
    case ExprKind::kSum:
      return Dot(operands, expr->coefficients, expr->number);
    case ExprKind::kDivide:
      return operands[0] / (operands.size() > 1 ? SizeOf(operands[1]) : expr->number);
    case ExprKind::kModulo:
      return operands[0] % (operands.size() > 1 ? SizeOf(operands[1]) : expr->number);
    case ExprKind::kScale:
      return operands[0] * SizeOf(operands[1]);
    case ExprKind::kNonNegative:
      return AtLeast(operands[0], 0);
    case ExprKind::kAnd:
      return All(operands);
    case ExprKind::kSelect:
      return Select(operands[0], operands[1], operands[2]);
    default: {
      ExprNode node = *expr.operator->();
      node.operands = std::move(operands);
      return ExprArena::Intern(std::move(node));
    }
  }
}

}  // namespace

Expr::Expr(int64_t index)
    : Expr(ExprArena::Intern({.number = index, .min = index, .max = index})) {}

// An arena within another adds to it for a while, and shares what that knows of sizes.
SizeFacts& ExprArena::facts() {
  ExprArena* outermost = current_arena;
  while (outermost->outer_ != nullptr) outermost = outermost->outer_;
  return outermost->facts_;
}

ExprArena::ExprArena() : outer_(current_arena) { current_arena = this; }

ExprArena::~ExprArena() {
  for (const ExprNode& node : nodes_) {
    if (node.is_free) facts().ranges.erase(Expr(node));
  }
  current_arena = outer_;
}

bool ExprArena::Equal::operator()(const ExprNode* a, const ExprNode* b) const {
  const auto parts = [](const ExprNode* node) {
    return std::tie(node->hash, node->kind, node->op, node->type, node->number, node->min,
                    node->max, node->in_loop, node->text, node->operands, node->coefficients);
  };
  return parts(a) == parts(b);
}

Expr ExprArena::Intern(ExprNode node) {
  if (node.kind != ExprKind::kVariable) {
    node.in_loop = std::ranges::any_of(node.operands, [](Expr part) { return part->in_loop; });
  }
  if (node.is_index() && !node.operands.empty()) {
    node.is_free = std::ranges::any_of(node.operands, [](Expr part) { return part->is_free; });
  }
  const bool number_is_a_name = node.kind == ExprKind::kLoad || node.kind == ExprKind::kRead ||
                                node.kind == ExprKind::kTexel || node.kind == ExprKind::kSize ||
                                (node.kind == ExprKind::kVariable && node.is_free);
  node.hash = HashOf(node, node.number, &ExprNode::hash);
  node.likeness = HashOf(node, number_is_a_name ? 0 : node.number, &ExprNode::likeness);
  for (const ExprArena* each = current_arena; each != nullptr; each = each->outer_) {
    if (const auto found = each->known_.find(&node); found != each->known_.end()) {
      return Expr(**found);
    }
  }
  ExprArena& arena = *current_arena;
  const ExprNode& stored = arena.nodes_.emplace_back(std::move(node));
  arena.known_.insert(&stored);
  return Expr(stored);
}

Exprs Subexpressions(ExprSpan roots) {
  absl::flat_hash_set<Expr> seen;
  Exprs order;
  for (const Expr root : roots) Collect(root, seen, order);
  return order;
}

bool Mentions(Expr expr, Expr part) {
  const Exprs parts = Subexpressions({expr});
  return std::ranges::find(parts, part) != parts.end();
}

void Substitution::Bind(Expr from, Expr to) {
  if (!from->is_constant()) replaced_[from] = to;
}

void Substitution::Bind(ExprSpan from, ExprSpan to) {
  for (size_t i = 0; i < from.size(); ++i) Bind(from[i], to[i]);
}

Expr Substitution::operator()(Expr expr) {
  if (const auto found = replaced_.find(expr); found != replaced_.end()) return found->second;
  Exprs operands = (*this)(expr->operands);
  Expr result = operands == expr->operands ? expr : WithOperands(expr, std::move(operands));
  if (expr->kind == ExprKind::kLoad && on_load_) result = on_load_(result);
  replaced_[expr] = result;
  return result;
}

Exprs Substitution::operator()(ExprSpan exprs) {
  Exprs results;
  results.reserve(exprs.size());
  for (const Expr expr : exprs) results.push_back((*this)(expr));
  return results;
}

}  // namespace foldc
