#include "runtime/plan/pack.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

template <typename To, typename From>
std::vector<To> Converted(const std::vector<From>& values, Pack::Convert convert) {
  const Pack pack{
      .element_bytes = sizeof(From), .convert = convert, .axes = {{std::ssize(values), 1, 1}}};
  std::vector<To> result(values.size());
  ApplyPack(pack, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(From)},
            reinterpret_cast<char*>(result.data()), result.size() * sizeof(To));
  return result;
}

// A permuted, padded and partly reversed or broadcast copy of a dense box.
Pack RandomPack(std::mt19937& random, int64_t& elements, int64_t& target_elements) {
  Pack pack{.source_offset = 1, .element_bytes = 1U << random() % 4};
  pack.axes.resize(random() % 5);
  elements = target_elements = 1;
  for (Pack::Axis& axis : pack.axes) {
    axis.size = 1 + random() % (elements > 500 ? 3 : 60);
    axis.source_stride = random() % 8 == 0 ? 0 : elements;
    if (random() % 4 == 0) {
      pack.source_offset += (axis.size - 1) * axis.source_stride * pack.element_bytes;
      axis.source_stride = -axis.source_stride;
    }
    elements *= axis.size;
  }
  if (random() % 3 != 0) std::ranges::shuffle(pack.axes, random);
  for (Pack::Axis& axis : pack.axes) {
    axis.target_stride = target_elements;
    target_elements *= axis.size + (random() % 3 == 0 ? 1 : 0);
  }
  std::ranges::reverse(pack.axes);
  return pack;
}

TEST(PackTest, MatchesAnElementByElementCopy) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    int64_t elements = 0;
    int64_t target_elements = 0;
    const Pack pack = RandomPack(random, elements, target_elements);
    const int64_t width = pack.element_bytes;
    std::string weight(1 + elements * width, '\0');
    for (char& byte : weight) byte = static_cast<char>(random());
    std::string expected(target_elements * width, '\0');
    std::string packed = expected;
    for (int64_t element = 0; element < elements; ++element) {
      int64_t rest = element;
      auto source = static_cast<int64_t>(pack.source_offset);
      int64_t target = 0;
      for (const Pack::Axis& axis : pack.axes) {
        source += rest % axis.size * axis.source_stride * width;
        target += rest % axis.size * axis.target_stride * width;
        rest /= axis.size;
      }
      std::memcpy(&expected[target], &weight[source], width);
    }
    ApplyPack(pack, weight, packed.data(), packed.size());
    ASSERT_TRUE(packed == expected) << "trial " << trial;
  }
}

TEST(PackTest, RefusesToLeaveTheWeightOrTheAllocation) {
  char target[8];
  const Pack pack{.element_bytes = 4, .axes = {{2, 1, 1}}};
  EXPECT_THROW(ApplyPack(pack, "1234567", target, 8), Error);
  EXPECT_THROW(ApplyPack(pack, "12345678", target, 7), Error);
}

TEST(PackTest, RoundsToHalfAsTheCompilerDoes) {
  std::vector<float> floats;
  for (uint32_t bits = 0x32000000; bits < 0x477ff000; bits += 0x1000) {  // Every tie, too.
    floats.insert(floats.end(), {std::bit_cast<float>(bits), -std::bit_cast<float>(bits + 1)});
  }
  const std::vector<uint16_t> halves = Converted<uint16_t>(floats, Pack::Convert::kFloatToHalf);
  for (size_t i = 0; i < floats.size(); ++i) {
    ASSERT_EQ(halves[i], std::bit_cast<uint16_t>(static_cast<_Float16>(floats[i]))) << floats[i];
  }
}

TEST(PackTest, FiniteFloatsStayFinite) {
  const std::vector<float> floats{1e9F, -3.4028235e38F, INFINITY, NAN, 1.0007F};
  EXPECT_EQ(Converted<uint16_t>(floats, Pack::Convert::kFloatToHalf),
            (std::vector<uint16_t>{0x7bff, 0xfbff, 0x7c00, 0x7e00, 0x3c01}));
  EXPECT_EQ(Converted<uint32_t>(floats, Pack::Convert::kFloatToTf32),
            (std::vector<uint32_t>{0x4e6e6000, 0xff7fe000, 0x7f800000, 0x7fc00000, 0x3f802000}));
}

}  // namespace
}  // namespace foldc::runtime
