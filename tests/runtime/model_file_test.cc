#include "runtime/plan/model_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/base/checksum.h"
#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Kind = Argument::Kind;

// It has something of every part of a plan.
ModelFile Sample() {
  const Port x{.name = "x",
               .dtype = 1,
               .shape = {-1},
               .sizes = {0},
               .size_names = {"n"},
               .typical = {4},
               .largest = {-1},
               .free_bytes = 2};
  const Port y{.name = "y", .dtype = 1, .shape = {3}, .bytes = 12};
  const Signature signature{.inputs = {x},
                            .outputs = {y},
                            .sizes = {{Size::Kind::kInput, 0, 0},
                                      {Size::Kind::kNumber, 4},
                                      {Size::Kind::kMultiply, 0, 1},
                                      {Size::Kind::kLate}},
                            .checks = {{0, {"n is ", ""}, {0}}}};
  const std::vector<Step> steps{
      {.arguments = {{Kind::kInput, 0}, {Kind::kOutput, 0}, {Kind::kBlockOffset, 0}},
       .free_global = 0,
       .label = "map",
       .origins = {0},
       .flops = 300},
      {.kind = Step::Kind::kReadSizes,
       .arguments = {{Kind::kAllocation, 0}, {Kind::kUint, 8}, {Kind::kSize, 3}}},
      {.kind = Step::Kind::kRepeat, .arguments = {{Kind::kUint, 2}}}};
  const Schedule schedule{.prelude = {0},
                          .kernels = {{"k", {0}}},
                          .allocations = {{.bytes = 16}, {Allocation::Kind::kWeights, 4}},
                          .packs = {{.allocation = 1, .element_bytes = 2, .axes = {{2, -1, 1}}}},
                          .steps = {steps},
                          .blocks = {{{0, 2, 0, 1}}}};
  return {.description = {.inputs = {{"x", 1, true, {-1}, {"n"}}},
                          .outputs = {{"y", 1, true, {3}, {""}}},
                          .metadata = {{"tab\t", "line\n\\"}},
                          .nodes = {"node"}},
          .plan = {.signatures = {signature},
                   .state = {{0, 0, true}},
                   .weight_bytes = {4},
                   .sources = {"source"},
                   .schedules = {schedule}},
          .weights = {"abcd"}};
}

std::string BytesOf(const ModelFile& file, uint64_t version = kPlanVersion) {
  return ModelFileHead(file, version).append(file.weights[0]);
}

TEST(ModelFileTest, ReadsBackWhatWasWritten) {
  const std::string bytes = BytesOf(Sample());
  const ModelFile file = ParseModelFile(bytes);
  EXPECT_EQ(BytesOf(file), bytes);
  EXPECT_EQ(file.description.metadata.at(0).value, "line\n\\");
  EXPECT_EQ(file.plan.schedules.at(0).packs.at(0).axes.at(0).source_stride, -1);
  EXPECT_EQ(file.plan.schedules[0].steps.at(0).at(0).flops, 300);
}

// Users keep their files. If this fails, the plan's fields or kinds have changed: raise
// kPlanVersion, go on reading the earlier versions, and pin the new one beside this.
TEST(ModelFileTest, VersionOneStaysAsItIs) {
  const std::string bytes = BytesOf(Sample(), 1);
  EXPECT_EQ(BytesOf(ParseModelFile(bytes)), BytesOf(Sample()));
  EXPECT_EQ(bytes.size(), 299);
  EXPECT_EQ(Checksum(bytes), 15853373151467413452U);
  const auto numbers = [](auto... kinds) { return std::vector{static_cast<int>(kinds)...}; };
  using S = Size::Kind;
  EXPECT_THAT(numbers(S::kNumber, S::kInput, S::kLate, S::kAdd, S::kMultiply, S::kDivide, S::kMin,
                      S::kMax, S::kReciprocal, S::kShift),
              ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  using A = Allocation::Kind;
  EXPECT_THAT(numbers(A::kWeights, A::kScratch, A::kFloatImage, A::kHalfImage),
              ElementsAre(0, 1, 2, 3));
  using C = Pack::Convert;
  EXPECT_THAT(numbers(C::kNone, C::kFloatToHalf, C::kFloatToTf32), ElementsAre(0, 1, 2));
  EXPECT_THAT(numbers(Kind::kInput, Kind::kOutput, Kind::kAllocation, Kind::kUint, Kind::kSize,
                      Kind::kBlockOffset, Kind::kSeed),
              ElementsAre(0, 1, 2, 3, 4, 5, 6));
  using T = Step::Kind;
  EXPECT_THAT(numbers(T::kLaunch, T::kJump, T::kJumpIfFalse, T::kRepeat, T::kReadSizes,
                      T::kSetSizes, T::kCheck),
              ElementsAre(0, 1, 2, 3, 4, 5, 6));
  EXPECT_THAT(numbers(kGpu, kTensorCores, kWarpGroups), ElementsAre(1, 2, 4));
}

TEST(ModelFileTest, VersionTwoStaysAsItIs) {
  ModelFile file = Sample();
  file.plan.signatures[0].inputs[0].room = {2};
  file.plan.state[0].outer_axis = 0;
  Schedule& schedule = file.plan.schedules[0];
  Step& launch = schedule.steps[0][0];
  launch.takes_smaller_groups = schedule.needs_long = schedule.uses_sub_groups = true;
  launch.items_per_launch = 5;
  schedule.kernels[0].local_memory_bytes = 6;
  schedule.spares = {{.step = 0, .launches = {launch}}};
  schedule.chains = {{.end = 1,
                      .group_size = 128,
                      .table_words = 64,
                      .most_groups = 7,
                      .memories = {{Kind::kAllocation, 1}},
                      .links = {{0, {{Kind::kUint, 8}}}}}};
  const std::string bytes = BytesOf(file, 2);
  EXPECT_EQ(bytes.size(), 365);
  EXPECT_EQ(Checksum(bytes), 9343037228434446354U);
  EXPECT_EQ(static_cast<int>(Allocation::Kind::kFloatWeightImage), 4);
  EXPECT_EQ(static_cast<int>(Allocation::Kind::kHalfWeightImage), 5);
}

TEST(ModelFileTest, RefusesEveryCutAndEveryChangedByte) {
  const std::string bytes = BytesOf(Sample());
  for (size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_THROW(ParseModelFile(bytes.substr(0, at)), Error) << at;
    std::string changed = bytes;
    changed[at] ^= 1;
    EXPECT_THROW(ParseModelFile(changed), Error) << at;
  }
}

TEST(ModelFileTest, RefusesAPlanThatLeadsOutOfItsTables) {
  using Steps = std::vector<Step>;
  const std::vector<void (*)(Plan&, Signature&, Schedule&, Steps&)> faults = {
      [](Plan& p, Signature&, Schedule&, Steps&) { p.state[0].output = 1; },
      [](Plan& p, Signature&, Schedule&, Steps&) { p.signatures.push_back(p.signatures[0]); },
      [](Plan& p, Signature&, Schedule&, Steps&) { p.schedules.clear(); },
      [](Plan&, Signature& g, Schedule&, Steps&) { g.sizes[0].b = 1; },
      [](Plan&, Signature& g, Schedule&, Steps&) { g.sizes[2].a = 2; },
      [](Plan&, Signature& g, Schedule&, Steps&) { g.checks[0].shown = {-1}; },
      [](Plan&, Signature& g, Schedule&, Steps&) { g.inputs[0].largest.clear(); },
      [](Plan&, Signature& g, Schedule&, Steps&) { g.inputs[0].free_bytes = kNoSize; },
      [](Plan&, Signature& g, Schedule&, Steps&) { g.outputs[0].name = "z"; },
      [](Plan&, Signature&, Schedule& s, Steps&) { s.kernels[0].pieces = {1}; },
      [](Plan&, Signature&, Schedule& s, Steps&) { s.packs[0].weight = 1; },
      [](Plan&, Signature&, Schedule& s, Steps&) { s.packs[0].element_bytes = 3; },
      [](Plan&, Signature&, Schedule& s, Steps&) { s.packs[0].axes[0].target_stride = INT64_MIN; },
      [](Plan&, Signature&, Schedule& s, Steps&) { s.blocks[0][0].allocation = 2; },
      [](Plan&, Signature&, Schedule& s, Steps&) { s.blocks[0].clear(); },
      [](Plan&, Signature&, Schedule& s, Steps& steps) { s.setup = {steps[0]}; },
      [](Plan&, Signature&, Schedule&, Steps& s) { s[0].kernel = 1; },
      [](Plan&, Signature&, Schedule&, Steps& s) { s[0].kind = static_cast<Step::Kind>(99); },
      [](Plan&, Signature&, Schedule&, Steps& s) { s[0].arguments[1].value = 1; },
      [](Plan&, Signature&, Schedule&, Steps& s) { s[0].free_global = 4; },
      [](Plan&, Signature&, Schedule&, Steps& s) { s[0].origins = {1}; },
      [](Plan&, Signature&, Schedule&, Steps& s) { s[1].arguments[2].value = 0; },
      [](Plan&, Signature&, Schedule&, Steps& s) { s[2].arguments[0].value = 0; },
      [](Plan&, Signature&, Schedule&, Steps& s) { s[2].target = 4; },
  };
  for (size_t i = 0; i < faults.size(); ++i) {
    ModelFile file = Sample();
    Schedule& schedule = file.plan.schedules[0];
    faults[i](file.plan, file.plan.signatures[0], schedule, schedule.steps[0]);
    EXPECT_THAT([&] { ParseModelFile(BytesOf(file)); },
                ThrowsMessage<Error>(HasSubstr("malformed")))
        << "fault " << i;
  }
}

}  // namespace
}  // namespace foldc::runtime
