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

// As a kernel computes it, without the simplifier's help.
int64_t Evaluate(Expr expr, const absl::flat_hash_map<Expr, int64_t>& point) {
  Ints in;
  for (const Expr operand : expr->operands) in.push_back(Evaluate(operand, point));
  switch (expr->kind) {
    case ExprKind::kVariable:
      return point.at(expr);
    case ExprKind::kSum:
      return std::inner_product(in.begin(), in.end(), expr->coefficients.begin(), expr->number);
    case ExprKind::kDivide:
      return static_cast<uint32_t>(in[0]) / expr->number;
    case ExprKind::kModulo:
      return static_cast<uint32_t>(in[0]) % expr->number;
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

Term Combine(const Term& a, const Term& b, std::mt19937& random) {
  constexpr auto kNumbers = std::to_array<int64_t>({2, 3, 4, 6, 8, 12, 7});
  const int64_t number = kNumbers[random() % kNumbers.size()];
  switch (random() % 8) {
    case 0:
      return {(a.expr * number) + b.expr, (a.value * number) + b.value};
    case 1:
      return {a.expr - b.expr - number, a.value - b.value - number};
    case 2:
    case 3:
      return {a.expr / number, FloorDiv(a.value, number)};
    case 4:
    case 5:
      return {a.expr % number, a.value - (FloorDiv(a.value, number) * number)};
    case 6:
      return {Below(a.expr, b.expr + number), a.value < b.value + number ? 1 : 0};
    default:
      return {(a.expr / number % 3 * number) + (a.expr % number),
              a.value - (FloorDiv(a.value, 3 * number) * 3 * number)};
  }
}

TEST_F(IndexTest, SimplifyingKeepsValuesAndRanges) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (int trial = 0; trial < 1500; ++trial) {
    absl::flat_hash_map<Expr, int64_t> point;
    std::vector<Term> terms;
    for (const std::string_view name : {"x", "y", "z"}) {
      const Expr variable =
          Variable(name, 2 + static_cast<int64_t>(random() % (name == "x" ? 200 : 8)));
      point[variable] = static_cast<int64_t>(random() % ExtentOf(variable));
      terms.push_back({variable, point[variable]});
    }
    for (int step = 0; step < 10; ++step) {
      const Term& a = terms[random() % terms.size()];
      const Term& b = terms[random() % terms.size()];
      const Term term = Combine(a, b, random);
      ASSERT_EQ(Evaluate(term.expr, point), term.value) << "trial " << trial;
      ASSERT_TRUE(term.expr->min <= term.value && term.value <= term.expr->max)
          << "trial " << trial;
      terms.push_back(term);
    }
  }
}

TEST_F(IndexTest, AReshapeAndItsInverseCancel) {
  const Shape shape = {5, 6, 1, 7, 4};
  const Exprs index = Variables("a", shape);
  const Shape other = {10, 3, 28};
  EXPECT_EQ(Unflatten(Flatten(Unflatten(Flatten(index, shape), other), other), shape), index);
  const Expr position = Variable("i", Count(shape));
  EXPECT_EQ(Flatten(Unflatten(position, shape), shape), position);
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
