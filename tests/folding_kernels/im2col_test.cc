#include "folding_kernels/support/im2col.h"

#include <gmock/gmock.h>

#include "tests/folding_kernels/evaluate.h"
#include "tests/support/results.h"

namespace foldc {
namespace {

// Half are dense, which takes the row copies. Pads may be wider than the kernel.
FixedWindow RandomWindow(std::mt19937& random) {
  FixedWindow window{.batch = Draw(random, 1, 2), .groups = Draw(random, 1, 3)};
  window.in_channels = window.groups * Draw(random, 1, 2);
  window.out_channels = window.groups * Draw(random, 1, 4);
  const int64_t rank = Draw(random, 1, 3);
  const int64_t most = Draw(random, 0, 1) == 0 ? 1 : 3;
  const int64_t widest_pad = Draw(random, 0, 2) == 0 ? 0 : 6 - rank - (rank / 3);
  for (int axis = 0; axis < rank; ++axis) {
    window.kernel.push_back(Draw(random, 1, rank == 3 ? 2 : 3));
    window.strides.push_back(Draw(random, 1, most));
    window.dilations.push_back(Draw(random, 1, most));
    window.pads_begin.push_back(Draw(random, 0, widest_pad));
    window.pads_end.push_back(Draw(random, 0, widest_pad));
    const int64_t padding = window.pads_begin[axis] + window.pads_end[axis];
    window.input.push_back(std::max<int64_t>(window.Extent(axis) - padding, 1) +
                           Draw(random, 0, 12 / rank / rank));
    window.output.push_back(
        ((window.input[axis] + padding - window.Extent(axis)) / window.strides[axis]) + 1);
  }
  return window;
}

// What a tap of an output position reads in one channel, straight from the definition.
float Read(const FixedWindow& window, const float* channel, int64_t position, int64_t tap) {
  const Ints at = IndexOf(position, window.output);
  const Ints offset = IndexOf(tap, window.kernel);
  int64_t source = 0;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t x = (at[axis] * window.strides[axis]) + (offset[axis] * window.dilations[axis]) -
                      window.pads_begin[axis];
    if (x < 0 || x >= window.input[axis]) return 0;
    source = (source * window.input[axis]) + x;
  }
  return channel[source];
}

Shape Prefixed(Shape front, const Ints& spatial) {
  front.insert(front.end(), spatial.begin(), spatial.end());
  return front;
}

TEST(Im2ColTest, FillsAnyRangeOfColumnsByTheDefinition) {
  std::mt19937 random(2);  // NOLINT(*-random-generator-seed)
  for (int trial = 0; trial < 400; ++trial) {
    const FixedWindow window = RandomWindow(random);
    const int64_t first = Draw(random, 0, Count(window.output) - 1);
    const Patch patch(window, first, Draw(random, 1, Count(window.output) - first));
    const Tensor image = RandomEighths(random, Prefixed({2}, window.input));
    std::vector<float> matrix(2 * patch.taps * patch.columns, 99);
    Im2Col(patch, image.values<float>().data(), 2, matrix.data());
    for (int64_t i = 0; i < std::ssize(matrix); ++i) {
      const Ints at = IndexOf(i, {2, patch.taps, patch.columns});
      ASSERT_EQ(matrix[i],
                Read(window, &image.values<float>()[at[0] * patch.plane], first + at[2], at[1]))
          << "trial " << trial;
    }
  }
}

TEST(Im2ColTest, CopiesAWholePlaneAtOnceForAPointwiseKernel) {
  const FixedWindow window{.input = {5, 7},
                           .output = {5, 7},
                           .kernel = {1, 1},
                           .strides = {1, 1},
                           .dilations = {1, 1},
                           .pads_begin = {0, 0},
                           .pads_end = {0, 0}};
  EXPECT_THAT(Patch(window, 0, 35).runs, testing::ElementsAre(testing::Field(&TapRun::length, 35)));
}

TEST(Im2ColTest, ConvolvesAsTheDirectSumDoes) {
  std::mt19937 random(3);  // NOLINT(*-random-generator-seed)
  for (int trial = 0; trial < 100; ++trial) {
    const FixedWindow window = RandomWindow(random);
    const int64_t depth = window.in_channels / window.groups;
    const int64_t taps = Count(window.kernel);
    const Tensor x =
        RandomEighths(random, Prefixed({window.batch, window.in_channels}, window.input));
    const Tensor w = RandomEighths(random, Prefixed({window.out_channels, depth}, window.kernel));
    const Tensor bias = RandomEighths(random, {window.out_channels});
    const Tensor y = ValueOf(Apply("Conv", {x, w, bias},
                                   {{"strides", window.strides},
                                    {"dilations", window.dilations},
                                    {"pads", window.Pads()},
                                    {"group", window.groups}}));
    ASSERT_EQ(y.shape(), window.OutputShape()) << "trial " << trial;
    for (int64_t i = 0; i < y.count(); ++i) {
      const Ints at = IndexOf(i, {window.batch, window.out_channels, Count(window.output)});
      const int64_t first =
          (at[0] * window.in_channels) + (at[1] / (window.out_channels / window.groups) * depth);
      auto sum = bias.at<float>(at[1]);
      for (int64_t k = 0; k < depth * taps; ++k) {
        sum += w.at<float>((at[1] * depth * taps) + k) *
               Read(window, &x.values<float>()[(first + (k / taps)) * Count(window.input)], at[2],
                    k % taps);
      }
      ASSERT_EQ(y.at<float>(i), sum) << "trial " << trial;
    }
  }
}

}  // namespace
}  // namespace foldc
