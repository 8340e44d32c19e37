#include "runtime/opencl/start.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace foldc::runtime {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Kind = Argument::Kind;

constexpr const char* kSource = R"(
  kernel void start(global const int* x, global int* y, global uint* state, global const uint* turns) {
    y[get_global_id(0)] = x[get_global_id(0)];
    state[0] = turns[0];
    state[1] = 1;
  }
  kernel void twice(global int* y) { y[get_global_id(0)] *= 2; }
  kernel void count(global uint* state) { state[1] = --state[0] > 0; }
)";

// Doubles two integers as often as its weight says.
Plan LoopPlan() {
  const Port port{.name = "x", .dtype = 6, .shape = {2}, .bytes = 8};
  const Port empty{.name = "empty", .dtype = 1, .shape = {0}};
  const Argument state{Kind::kAllocation, 0};
  Schedule schedule{.prelude = {0},
                    .kernels = {{"start"}, {"twice"}, {"count"}},
                    .allocations = {{.bytes = 8}, {.kind = Allocation::Kind::kWeights, .bytes = 4}},
                    .packs = {{.allocation = 1, .element_bytes = 4}}};
  schedule.steps.push_back({
      {.arguments = {{Kind::kInput, 0}, {Kind::kOutput, 0}, state, {Kind::kAllocation, 1}},
       .global = {2, 1, 1}},
      {.kind = Step::Kind::kJumpIfFalse, .arguments = {state, {Kind::kUint, 4}}, .target = 5},
      {.kernel = 1, .arguments = {{Kind::kOutput, 0}}, .global = {2, 1, 1}},
      {.kernel = 2, .arguments = {state}},
      {.kind = Step::Kind::kJump, .target = 1},
  });
  return {.signatures = {{{port, empty}, {port, empty}}},
          .weight_bytes = {4},
          .sources = {kSource, "this does not build"},
          .schedules = {schedule}};
}

Weights ThreeTurns() { return {std::string_view("\3\0\0\0", 4)}; }

std::array<int, 2> RunOn(Execution& execution, std::array<int, 2> input) {
  std::array<int, 2> output{};
  const void* inputs[] = {input.data(), nullptr};
  void* outputs[] = {output.data(), nullptr};
  execution.Submit(inputs);
  execution.ReadOutputs(outputs);
  return output;
}

TEST(StartTest, RunsALoopAndProfilesIt) {
  const Plan plan = LoopPlan();
  const auto execution = Start(plan, ThreeTurns(), {});
  EXPECT_THAT(RunOn(*execution, {1, -5}), ElementsAre(8, -40));
  EXPECT_THAT(RunOn(*execution, {2, 0}), ElementsAre(16, 0));
  const auto took_time = ::testing::Gt(0);
  EXPECT_THAT(execution->Profile(), ElementsAre(took_time, 0, took_time, took_time, 0));
}

TEST(StartTest, FallsBackPastLimitsAndFailedBuilds) {
  Plan plan = LoopPlan();
  plan.schedules.resize(5, plan.schedules[0]);
  plan.schedules[0].local_memory_bytes = uint64_t{1} << 40;
  plan.schedules[1].allocations[0].bytes = uint64_t{1} << 50;
  plan.schedules[2].steps[0][0].local = {1 << 20, 1, 1};
  plan.schedules[3].prelude = {1};
  const auto execution = Start(plan, ThreeTurns(), {});
  EXPECT_THAT(execution->program()->rejections(),
              ElementsAre(HasSubstr("local memory"), HasSubstr("device memory"),
                          HasSubstr("work-group"), HasSubstr("CL_BUILD_PROGRAM_FAILURE")));
  EXPECT_THAT(RunOn(*execution, {1, 2}), ElementsAre(8, 16));
}

TEST(StartTest, RefusesAQueueThatRunsOutOfOrder) {
  const Plan plan = LoopPlan();
  const auto first = Start(plan, ThreeTurns(), {});
  const auto queue = MakeQueue(first->program()->context(), first->program()->device().id,
                               CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  EXPECT_THROW(Start(plan, ThreeTurns(), {.queue = queue.get()}), Error);
}

TEST(StartTest, AsksForExactDivisionWhereTheDeviceHasIt) {
  const Plan plan = LoopPlan();
  const auto execution = Start(plan, ThreeTurns(), {});
  const Program& program = *execution->program();
  const auto abilities = Query<cl_device_fp_config>(clGetDeviceInfo, program.device().id,
                                                    cl_uint{CL_DEVICE_SINGLE_FP_CONFIG});
  const auto options = Query<std::string>(clGetProgramBuildInfo, program.kernels().Holding(0),
                                          program.device().id, cl_uint{CL_PROGRAM_BUILD_OPTIONS});
  EXPECT_EQ(options.find("-cl-fp32-correctly-rounded-divide-sqrt") != std::string::npos,
            (abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0 &&
                !program.device().Has(kTensorCores));
}

TEST(CodeNameTest, SpellsTheCodeAsTheHeaderDoes) {
  EXPECT_EQ(CodeName(CL_MEM_OBJECT_ALLOCATION_FAILURE), "CL_MEM_OBJECT_ALLOCATION_FAILURE");
  EXPECT_EQ(CodeName(CL_INVALID_WORK_GROUP_SIZE), "CL_INVALID_WORK_GROUP_SIZE");
  EXPECT_EQ(CodeName(-9999), "OpenCL error -9999");
}

}  // namespace
}  // namespace foldc::runtime
