#include "runtime/arrays/array.h"

#include <gtest/gtest.h>

#include <random>

#include "runtime/arrays/tensor_proto.h"
#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

// Calls `parse` on many damaged copies of `file`, and returns how many it refused.
int CountRefusals(const std::string& file, void (*parse)(std::string_view)) {
  constexpr std::string_view kTelling = "0123456789-(),'<>TFfiub \x01\x7f\x80\xff";
  std::mt19937 random(1);
  int refusals = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string damaged = file;
    for (int edits = 1 + trial % 3; edits > 0; --edits) {
      damaged.replace(random() % damaged.size(), 1, 1 + random() % 8 / 7 * 20,
                      kTelling[random() % kTelling.size()]);
    }
    if (trial % 5 == 0) damaged.resize(random() % damaged.size());
    try {
      parse(damaged);
    } catch (const Error&) {
      ++refusals;
    }
  }
  return refusals;
}

TEST(ArrayTest, ADamagedNpyFileIsRefusedOrFillsItsShape) {
  const auto parse = [](std::string_view file) {
    const Array array = ParseNpy(file);
    size_t bytes = NpyElementBytes(array.dtype);
    for (const int64_t size : array.shape) bytes *= size;
    EXPECT_EQ(array.bytes.size(), bytes);
  };
  const std::string file = NpyHeader(1, {2, 3}) + std::string(24, 'x');
  parse(file);
  EXPECT_GT(CountRefusals(file, parse), 1000);
}

TEST(ArrayTest, ADamagedTensorProtoThrowsNothingButErrors) {
  const Array array{.dtype = 16, .shape = {300, 1}, .bytes = std::string(600, 'x')};
  const std::string file = TensorProtoHeader(array) + array.bytes;
  EXPECT_EQ(ParseTensorProto(file).shape, array.shape);
  EXPECT_GT(CountRefusals(file, [](std::string_view damaged) { ParseTensorProto(damaged); }), 1000);
}

}  // namespace
}  // namespace foldc::runtime
