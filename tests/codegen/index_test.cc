#include "codegen/ir/index.h"

#include <gmock/gmock.h>

#include <random>

namespace foldc {
namespace {

class IndexTest : public ::testing::Test {
 protected:
  ExprArena arena_;
};

int64_t FloorDiv(int64_t a, int64_t b) {
  return static_cast<int64_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

// Of the variables, and of the free dimensions.
struct Values {
  int64_t Of(const Dim& size) const {
    return size.Substituted([&](const Dim& root) { return Dim(roots.at(root.name())); }).Fixed();
  }

  absl::flat_hash_map<Expr, int64_t> variables;
  absl::flat_hash_map<std::string, int64_t> roots;
};

// As a kernel computes it, without the simplifier's help.
int64_t Evaluate(Expr expr, const Values& point) {
  Ints in;
  for (const Expr operand : expr->operands) in.push_back(Evaluate(operand, point));
  switch (expr->kind) {
    case ExprKind::kVariable:
      return point.variables.at(expr);
    case ExprKind::kSize:
      return point.Of(SizeOf(expr));
    case ExprKind::kScale:
      return in[0] * in[1];
    case ExprKind::kSum:
      return std::inner_product(in.begin(), in.end(), expr->coefficients.begin(), expr->number);
    case ExprKind::kDivide:
    case ExprKind::kModulo: {
      const int64_t divisor = point.Of(DivisorOf(expr));
      const int64_t dividend =
          IsNeverNegative(expr->operands[0]) ? static_cast<uint32_t>(in[0]) : in[0];
      const int64_t quotient = FloorDiv(dividend, divisor);
      return expr->kind == ExprKind::kDivide ? quotient : dividend - (quotient * divisor);
    }
    case ExprKind::kNonNegative:
      return in[0] >= 0 ? 1 : 0;
    default:
      return std::ranges::count(in, 0) == 0 ? 1 : 0;
  }
}

// An expression, and its value by plain arithmetic.
struct Term {
  Expr expr;
  int64_t value;
};

Term Combine(const Term& a, const Term& b, const Dim& size, int64_t number, std::mt19937& random) {
  switch (random() % 8) {
    case 0:
      return {(a.expr * size) + b.expr, (a.value * number) + b.value};
    case 1:
      return {a.expr - b.expr - size, a.value - b.value - number};
    case 2:
    case 3:
      return {a.expr / size, FloorDiv(a.value, number)};
    case 4:
    case 5:
      return {a.expr % size, a.value - (FloorDiv(a.value, number) * number)};
    case 6:
      return {Below(a.expr, b.expr + size), a.value < b.value + number ? 1 : 0};
    default:
      return {(a.expr / size % 3 * size) + (a.expr % size),
              a.value - (FloorDiv(a.value, 3 * number) * 3 * number)};
  }
}

// Builds random indexes from variables of `extents` and from `sizes`.
void ExpectValuesAndRangesKept(const Dims& extents, const Dims& sizes, int trials) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (int trial = 0; trial < trials; ++trial) {
    Values point{.roots = {{"h", 1 + (random() % 7)}, {"w", 1 + (random() % 7)}}};
    std::vector<Term> terms;
    for (const std::string_view name : {"x", "y", "z"}) {
      const Dim& extent = extents[random() % extents.size()];
      const Expr variable = Variable(name, extent);
      point.variables[variable] = static_cast<int64_t>(random() % point.Of(extent));
      terms.push_back({variable, point.variables[variable]});
    }
    for (int step = 0; step < 10; ++step) {
      const Term& a = terms[random() % terms.size()];
      const Term& b = terms[random() % terms.size()];
      const Dim& size = sizes[random() % sizes.size()];
      const Term term = Combine(a, b, size, point.Of(size), random);
      ASSERT_EQ(Evaluate(term.expr, point), term.value) << "trial " << trial;
      ASSERT_TRUE(term.expr->min <= term.value && term.value <= term.expr->max)
          << "trial " << trial;
      if (const Dim least = Least(term.expr); !least.is_unknown()) {
        ASSERT_LE(point.Of(least), term.value) << "trial " << trial;
      }
      if (const Dim greatest = Greatest(term.expr); !greatest.is_unknown()) {
        ASSERT_GE(point.Of(greatest), term.value) << "trial " << trial;
      }
      terms.push_back(term);
    }
  }
}

TEST_F(IndexTest, SimplifyingKeepsValuesAndRanges) {
  ExpectValuesAndRangesKept({2, 3, 4, 5, 6, 8, 9, 48, 197}, {2, 3, 4, 6, 8, 12, 7}, 1500);
}

TEST_F(IndexTest, SimplifyingKeepsValuesAndRangesAtEverySize) {
  const Dim h = Dim::Named("h");
  const Dim w = Dim::Named("w");
  const Dims sizes = {2, 3, 4, h, w, w * 4, h * w, w + 1, CeilDiv(h, 2), (w + 1) * h * 2};
  ExpectValuesAndRangesKept(sizes, sizes, 1500);
}

TEST_F(IndexTest, AReshapeAndItsInverseCancel) {
  const Dim h = Dim::Named("h");
  const Dim w = CeilDiv(Dim::Named("w"), 2) + 1;
  for (const auto& [shape, other] : {std::pair<Dims, Dims>({5, 6, 1, 7, 4}, {10, 3, 28}),
                                     {{h, 6, w, 4}, {h * 3, w * 2, 4}},
                                     {{3, h, w, 8}, {3, h * w, 2, 4}}}) {
    const Exprs index = Variables("a", shape);
    EXPECT_EQ(Unflatten(Flatten(Unflatten(Flatten(index, shape), other), other), shape), index);
    const Expr position = Variable("i", Count(shape));
    EXPECT_EQ(Flatten(Unflatten(position, shape), shape), position);
    EXPECT_EQ(InBounds(Unflatten(position, shape), shape), Expr(1));
  }
}

TEST_F(IndexTest, ABoundsTestAgainstAFreeSizeStaysUnlessItAlwaysHolds) {
  const Dim n = Dim::Named("n");
  SetTypical(n, 64);
  const Expr tile = Variable("tile", CeilDiv(n, 4));
  EXPECT_EQ(Below(tile * 4, n), Expr(1));
  EXPECT_FALSE(Below((tile * 4) + 1, n)->is_constant());
  EXPECT_FALSE(Below(Variable("i", n), 64)->is_constant());
}

TEST_F(IndexTest, TheLanesOfAVectorShareTheirBoundsTestAndDifferByAConstant) {
  const Expr first = Variable("vector", 100) * 4;
  EXPECT_EQ(Below(first, 36), Below(first + 3, 36));
  EXPECT_NE(Below(first, 37), Below(first + 3, 37));
  EXPECT_EQ(((first + 3) % 12) - (first % 12), Expr(3));
  EXPECT_EQ((first + 3) / 12, first / 12);
}

}  // namespace
}  // namespace foldc
