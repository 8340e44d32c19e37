#include "compiler/ir/dim.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "compiler/ir/polynomial.h"

namespace foldc {
namespace {

int64_t Floor(int64_t a, int64_t b) { return (a - (((a % b) + b) % b)) / b; }

int64_t Evaluate(const Dim& dim, int64_t a, int64_t b);

int64_t Evaluate(const Symbol& symbol, int64_t a, int64_t b) {
  if (symbol.operands.empty()) return symbol.name == "a" ? a : b;
  const int64_t x = Evaluate(symbol.operands[0], a, b);
  const int64_t y = Evaluate(symbol.operands[1], a, b);
  if (symbol.kind == Symbol::Kind::kQuotient) return Floor(x, y);
  return symbol.kind == Symbol::Kind::kMin ? std::min(x, y) : std::max(x, y);
}

int64_t Evaluate(const Dim& dim, int64_t a, int64_t b) {
  if (dim.is_number()) return dim.number();
  int64_t sum = 0;
  for (const Monomial& term : dim.expression()->terms) {
    int64_t product = term.coefficient;
    for (const SymbolPtr& factor : term.factors) product *= Evaluate(*factor, a, b);
    sum += product;
  }
  return sum;
}

struct Sample {
  Dim dim;
  int64_t value;
};

Sample RandomExpression(std::mt19937& random, int depth, int64_t a, int64_t b) {
  const int64_t number = static_cast<int64_t>(random() % 9) - 3;
  if (depth == 0) {
    const std::array<Sample, 3> leaves = {
        {{Dim::Named("a"), a}, {Dim::Named("b"), b}, {number, number}}};
    return leaves[random() % 3];
  }
  const Sample x = RandomExpression(random, depth - 1, a, b);
  const Sample y = RandomExpression(random, static_cast<int>(random() % depth), a, b);
  const std::array<Sample, 6> results = {{
      {x.dim + y.dim, x.value + y.value},
      {x.dim - y.dim, x.value - y.value},
      {x.dim * y.dim, x.value * y.value},
      {x.dim.FloorDividedBy(number + 4), Floor(x.value, number + 4)},
      {Dim::Min(x.dim, y.dim), std::min(x.value, y.value)},
      {Dim::Max(x.dim, y.dim), std::max(x.value, y.value)},
  }};
  return results[random() % results.size()];
}

TEST(DimTest, AgreesWithIntegerArithmetic) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  int symbolic = 0;
  for (int round = 0; round < 5000; ++round) {
    const int64_t a = round % 7;
    const int64_t b = round % 11;
    const Sample sample = RandomExpression(random, 3, a, b);
    if (sample.dim.is_unknown()) continue;
    symbolic += sample.dim.is_symbolic() ? 1 : 0;
    ASSERT_EQ(Evaluate(sample.dim, a, b), sample.value) << sample.dim.ToString();
    ASSERT_FALSE(sample.dim.SurelyAtLeast(sample.value + 1)) << sample.dim.ToString();
  }
  EXPECT_GT(symbolic, 2000);
}

TEST(DimTest, DividesOnlyWhenExact) {
  const Dim a = Dim::Named("a");
  const Dim b = Dim::Named("b");
  EXPECT_EQ((a * b * 12).ExactlyDividedBy(b * 4).value_or(Dim()).ToString(), "3*a");
  EXPECT_EQ(((a + 1) * b).ExactlyDividedBy(a + 1).value_or(Dim()).ToString(), "b");
  EXPECT_FALSE((a * 6 + 1).ExactlyDividedBy(2));
  EXPECT_FALSE(a.ExactlyDividedBy(b));
  EXPECT_FALSE(a.ExactlyDividedBy(0));
}

TEST(DimTest, SpellsEqualQuotientsAlike) {
  const Dim a = Dim::Named("a");
  EXPECT_EQ(CeilDiv(CeilDiv(a, 2), 4), CeilDiv(a, 8));
  EXPECT_EQ(((a * 2) + 1).FloorDividedBy(6), a.FloorDividedBy(3));
}

TEST(DimTest, BoundsDifferences) {
  const Dim a = Dim::Named("a");
  EXPECT_TRUE((a - Dim::Min(a, 3)).SurelyAtLeast(0));
  EXPECT_TRUE(((CeilDiv(a, 32) * 32) - a).SurelyAtLeast(0));
  EXPECT_FALSE((a - 2).SurelyAtLeast(0));
  EXPECT_TRUE(((Assuming(a - 2, 0) * 3) + 1).SurelyAtLeast(1));
}

TEST(DimTest, AddsAnyNumberOfSizes) {
  Dim sum = 0;
  for (int i = 0; i < 300; ++i) sum = sum + Dim::Named(std::to_string(i));
  const auto own_number = [](const Dim& root) { return Dim(std::stoi(std::string(root.name()))); };
  EXPECT_TRUE(sum.Substituted(own_number).Is(299 * 300 / 2));
}

TEST(DimTest, MultipliesLongSumsAndManyFactors) {
  Dim left = 0;
  Dim right = 0;
  Dim product = 1;
  for (int i = 1; i <= 10; ++i) {
    left = left + Dim::Named(std::to_string(i));
    right = right + Dim::Named(std::to_string(10 + i));
    product = product * Dim::Named(std::to_string(i));
  }
  const auto own_number = [](const Dim& root) { return Dim(std::stoi(std::string(root.name()))); };
  EXPECT_TRUE((left * right).Substituted(own_number).Is(int64_t{55} * 155));
  EXPECT_TRUE(((left - right) * (left + 1)).Substituted(own_number).Is(int64_t{-100} * 56));
  EXPECT_TRUE(product.Substituted(own_number).Is(3628800));
}

TEST(DimTest, KeepsNamesApartFromExpressions) {
  EXPECT_FALSE(Dim::Named("a+b").SurelyEquals(Dim::Named("a") + Dim::Named("b")));
  EXPECT_FALSE(Dim::Fresh().SurelyEquals(Dim::Fresh()));
  EXPECT_FALSE(Dim().SurelyEquals(Dim()));
  EXPECT_TRUE((Dim(INT64_MAX) + 1).is_unknown());
}

TEST(DimTest, BroadcastsToNeitherOfTwoNames) {
  const Dim a = Dim::Named("a");
  const Dim joint = Dim::Broadcast(a, Dim::Named("b")).value_or(Dim());
  EXPECT_FALSE(joint.SurelyEquals(a));
  EXPECT_THAT(joint.NamedSymbols(), testing::ElementsAre("a", "b"));
  EXPECT_TRUE(Dim::Broadcast(Dim::Min(a, 512), a).value_or(Dim()).SurelyEquals(a));
  EXPECT_FALSE(Dim::Broadcast(2, 3));
}

}  // namespace
}  // namespace foldc
