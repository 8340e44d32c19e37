#include <numeric>
#include <set>
#include <thread>

#include "tests/runtime/free_plans.h"

namespace foldc::runtime {
namespace {

using ::testing::ElementsAre;
using Op = Size::Kind;

constexpr const char* kSource = R"(
  #define AT(name) ((global long*)(name + name##_at))
  #define TENSOR(name) global char* name, uint name##_at
  #define ONE kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
  ONE add(TENSOR(a), TENSOR(b), TENSOR(y)) {
    const size_t i = get_global_id(0);
    AT(y)[i] = AT(a)[i] + AT(b)[i];
  }
  ONE cycle(TENSOR(x), TENSOR(y), uint length) { AT(y)[get_global_id(0)] = AT(x)[get_global_id(0) % length]; }
  ONE noise(TENSOR(y), ulong seed) { AT(y)[get_global_id(0)] = seed; }
  ONE append(TENSOR(x), TENSOR(past), TENSOR(y), uint length, uint past_length) {
    const uint i = get_global_id(0), row = get_global_id(1);
    AT(y)[row * (length + past_length) + i] =
        i < past_length ? AT(past)[row * past_length + i] : AT(x)[row * length + i - past_length];
  }
)";
enum Entry : uint8_t { kAdd, kCycle, kNoise, kAppend };

using Arguments = std::vector<Argument>;
Arguments In(uint32_t port) { return {{Kind::kInput, port}, {Kind::kUint, 0}}; }
Arguments Out() { return {{Kind::kOutput, 0}, {Kind::kUint, 0}}; }
Arguments At(uint32_t block) { return {{Kind::kAllocation, 0}, {Kind::kBlockOffset, block}}; }

Step Launch(Entry entry, SizeId items, const std::vector<Arguments>& parts) {
  Step step{.kernel = entry, .local = {1, 1, 1}, .free_global = items};
  for (const Arguments& part : parts)
    step.arguments.insert(step.arguments.end(), part.begin(), part.end());
  return step;
}

Plan PlanOf(const Signature& signature, std::vector<Step> steps, std::vector<Block> blocks) {
  return {.signatures = {signature},
          .sources = {kSource},
          .schedules = {{.prelude = {0},
                         .kernels = {{"add"}, {"cycle"}, {"noise"}, {"append"}},
                         .allocations = {{}},
                         .steps = {std::move(steps)},
                         .blocks = {std::move(blocks)}}}};
}

Longs Ramp(size_t count, int64_t step = 1) {
  Longs values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<int64_t>(i) * step;
  return values;
}

// y = (a + b) + (a + a), for lengths other than 13.
Plan SumPlan(int64_t largest = -1) {
  SignatureBuilder s;
  const SizeId n = s.Add(Op::kInput, 0, 1);
  s.inputs = {s.Rows("a", 1, n, largest), s.Rows("b", 1, n, largest)};
  s.outputs = {s.Rows("y", 1, n)};
  const SizeId distance = s.Add(Op::kAdd, n, s.Number(-13));
  s.checks = {{s.Add(Op::kAdd, s.Add(Op::kMultiply, distance, distance), s.Number(-1)),
               {"a length of ", " is unlucky"},
               {n}}};
  const SizeId bytes = s.Bytes(n);
  return PlanOf(s,
                {Launch(kAdd, n, {In(0), In(1), At(0)}), Launch(kAdd, n, {In(0), In(0), At(1)}),
                 Launch(kAdd, n, {At(0), At(1), Out()})},
                {{0, bytes, 0, 2}, {0, bytes, 1, 2}});
}

void ExpectSum(Execution& execution, size_t length) {
  const Longs a = Ramp(length);
  const Longs b = Ramp(length, 10);
  EXPECT_EQ(RunOnRows(execution, {&a, &b}), Ramp(length, 13));
}

TEST(ExecutionTest, RunsAtAnySizeAndGrowsSeldom) {
  const Plan plan = SumPlan();
  const auto execution = Start(plan, {}, {});
  for (const size_t length : {0, 1, 100, 3, 0}) ExpectSum(*execution, length);
  std::set<uint64_t> footprints;
  for (size_t length = 100; length < 1000; length += 3) {
    ExpectSum(*execution, length);
    footprints.insert(execution->device_bytes());
  }
  EXPECT_LT(footprints.size(), 16);
}

TEST(ExecutionTest, AllocatesNothingWithinWhatIsReserved) {
  const Plan unbounded = SumPlan();
  const Plan bounded = SumPlan(500);
  const auto asked = Start(unbounded, {}, {});
  const int64_t shape[] = {1, 500};
  const Dims shapes[] = {{shape, 2}, {shape, 2}};
  asked->Reserve(0, shapes);
  const auto at_creation = Start(bounded, {}, {});
  for (Execution* execution : {asked.get(), at_creation.get()}) {
    const uint64_t bytes = execution->device_bytes();
    EXPECT_EQ(bytes, 3 * 4000 + 2 * 4096);
    for (const size_t length : {7, 500, 499}) ExpectSum(*execution, length);
    EXPECT_EQ(execution->device_bytes(), bytes);
  }
}

TEST(ExecutionTest, NamesWhatIsWrongWithShapesAndGoesOn) {
  const Plan plan = SumPlan(int64_t{1} << 40);
  const auto execution = Start(plan, {}, {});
  const auto setting = [&](const Longs& a, const Longs& b) {
    return [&execution, a, b] {
      const Dims shapes[] = {{a.data(), a.size()}, {b.data(), b.size()}};
      execution->SetShapes(kAnySignature, shapes);
    };
  };
  EXPECT_THAT(setting({1, 4}, {1, 5}),
              FailsWith(R"(axis 1 ("length") of input "b" is 5, but must be 4, since axis 1 )"
                        R"(("length") of input "a" is 4)"));
  EXPECT_THAT(setting({1, 13}, {1, 13}), FailsWith("a length of 13 is unlucky, since axis 1"));
  EXPECT_THAT(setting({4}, {1, 4}),
              FailsWith(R"("a" has shape [4], but the model takes [1,length])"));
  EXPECT_THAT(setting({1, 4}, {2, 4}), FailsWith(R"("b" has shape [2,4])"));
  EXPECT_THAT(setting({1, -4}, {1, -4}), FailsWith("negative"));
  EXPECT_THAT(setting({1, INT64_MAX}, {1, 4}), FailsWith("at most 1099511627776"));
  EXPECT_THAT(setting({1, int64_t{1} << 31}, {1, int64_t{1} << 31}), FailsWith("too large"));
  EXPECT_THAT(setting({}, {1, 4}), FailsWith("needs a shape"));
  EXPECT_THAT([&] { execution->Enqueue(); }, FailsWith("shapes are not set"));
  ExpectSum(*execution, 4);
}

TEST(ExecutionTest, ThreadsShareOneOrHaveOneEach) {
  const Plan plan = SumPlan();
  const auto shared = Start(plan, {}, {});
  const auto work = [&](size_t first) {
    Execution own(shared->program());
    for (size_t length = first; length < first + 60; ++length) {
      ExpectSum(own, length);
      ExpectSum(*shared, length);
    }
  };
  const std::jthread other(work, 200);
  work(20);
}

// Doubles x, then repeats that to the length that x[0] gives.
Plan LatePlan() {
  SignatureBuilder s;
  const SizeId n = s.Add(Op::kInput, 0, 1);
  const SizeId late = s.Add(Op::kLate);
  s.inputs = {s.Rows("x", 1, n)};
  s.outputs = {s.Rows("y", 1, late)};
  const SizeId square = s.Bytes(s.Add(Op::kMultiply, late, late));
  const SizeId late_bytes = s.Bytes(late);
  const SizeId bytes = s.Bytes(n);
  return PlanOf(
      s,
      {Launch(kAdd, n, {In(0), In(0), At(1)}),
       {.kind = Step::Kind::kReadSizes, .arguments = {In(0)[0], In(0)[1], SizeArgument(late)}},
       {.kind = Step::Kind::kCheck, .checks = {{late, {"the length is ", ""}, {late}}}},
       Launch(kCycle, late, {At(1), At(0), {SizeArgument(n)}}),
       Launch(kCycle, late, {At(0), Out(), {SizeArgument(late)}})},
      {{0, late_bytes, 3, 4}, {0, bytes, 0, 3}, {0, square, 4, 4}});
}

TEST(ExecutionTest, MovesLiveBlocksWhenALateSizeOutgrowsThem) {
  const Plan plan = LatePlan();
  const auto execution = Start(plan, {}, {});
  for (const int64_t length : {3, 200, 0, 900, 5}) {
    const Longs x{length, length + 1};
    Longs expected(length);
    for (int64_t i = 0; i < length; ++i) expected[i] = 2 * x[i % 2];
    EXPECT_EQ(RunOnRows(*execution, {&x}), expected);
    EXPECT_THAT(execution->shape(1), ElementsAre(1, length));
  }
  const Longs negative{-2};
  const Longs vast{1000000};
  const Longs one{1};
  EXPECT_THAT([&] { RunOnRows(*execution, {&negative}); }, FailsWith("the length is -2"));
  EXPECT_THAT([&] { RunOnRows(*execution, {&vast}); },
              FailsWith("bytes of device memory in one piece"));
  EXPECT_THAT(RunOnRows(*execution, {&one}), ElementsAre(2));
}

TEST(ExecutionTest, ChecksTheCallersBufferOnceTheSizeIsKnown) {
  const Plan plan = LatePlan();
  const auto execution = Start(plan, {}, {});
  const Longs x{3};
  RunOnRows(*execution, {&x});
  const Memory small = ZeroedBuffer(execution->program()->context(), execution->queue(), 16);
  const cl_mem ports[] = {nullptr, small.get()};
  EXPECT_THAT([&] { execution->Enqueue(ports); }, FailsWith("needs a buffer of 24 bytes, not 16"));
}

TEST(ExecutionTest, TakesBuffersOnMisalignedHostMemory) {
  const Port port{.name = "x", .dtype = 7, .shape = {8}, .bytes = 64};
  const Plan plan{
      .signatures = {{{port}, {port}}},
      .sources = {"kernel void twice(global long8* x, global long8* y) { *y = *x * 2; }"},
      .schedules = {
          {.kernels = {{"twice", {0}}}, .steps = {{{.arguments = {In(0)[0], Out()[0]}}}}}}};
  const auto execution = Start(plan, {}, {});
  alignas(64) int64_t host[32] = {0, 0, 1, 2, 3, 4, 5, 6, 7, 8};
  const auto on = [&](int64_t* first) {
    return Make("wrap memory", clCreateBuffer, execution->program()->context(),
                cl_mem_flags{CL_MEM_USE_HOST_PTR}, size_t{64}, first);
  };
  const auto x = on(host + 2);
  const auto y = on(host + 18);
  const cl_mem ports[] = {x.get(), y.get()};
  execution->Enqueue(ports);
  Longs output(8);
  void* outputs[] = {output.data()};
  execution->ReadOutputs(outputs);
  EXPECT_THAT(output, ElementsAre(2, 4, 6, 8, 10, 12, 14, 16));
}

TEST(ExecutionTest, RepeatsAndJumpsBySizes) {
  SignatureBuilder s;
  const SizeId n = s.Add(Op::kInput, 0, 1);
  const SizeId length = s.Add(Op::kLate);
  const SizeId doubled = s.Add(Op::kAdd, length, length);
  s.inputs = {s.Rows("x", 1, n)};
  s.outputs = {s.Rows("y", 1, length)};
  const auto set_length = [&](SizeId value) {
    return Step{.kind = Step::Kind::kSetSizes,
                .arguments = {SizeArgument(length), SizeArgument(value)}};
  };
  // As often as x has elements, the result is put after itself.
  const SizeId doubled_bytes = s.Bytes(doubled);
  const SizeId bytes = s.Bytes(length);
  const Plan plan =
      PlanOf(s,
             {set_length(n),
              Launch(kCycle, n, {In(0), At(0), {SizeArgument(n)}}),
              {.kind = Step::Kind::kJumpIfFalse, .arguments = {SizeArgument(n)}, .target = 7},
              Launch(kCycle, doubled, {At(0), At(1), {SizeArgument(length)}}),
              set_length(doubled),
              Launch(kCycle, length, {At(1), At(0), {SizeArgument(length)}}),
              {.kind = Step::Kind::kRepeat, .arguments = {SizeArgument(n)}, .target = 3},
              Launch(kCycle, length, {At(0), Out(), {SizeArgument(length)}})},
             {{0, bytes, 1, 7}, {0, doubled_bytes, 3, 5}});
  const auto execution = Start(plan, {}, {});
  for (const size_t count : {1, 0, 7, 2}) {
    const Longs x = Ramp(count, 3);
    Longs expected(count << count);
    for (size_t i = 0; i < expected.size(); ++i) expected[i] = x[i % count];
    EXPECT_EQ(RunOnRows(*execution, {&x}), expected);
  }
}

TEST(ExecutionTest, EachRunAdvancesTheSeed) {
  SignatureBuilder s;
  const SizeId one = s.Number(1);
  s.outputs = {s.Rows("y", 1, one)};
  const Plan plan = PlanOf(s, {Launch(kNoise, one, {Out(), {{Kind::kSeed}}})}, {});
  const auto execution = Start(plan, {}, {});
  execution->SetSeed(int64_t{5} << 40);
  EXPECT_THAT(RunOnRows(*execution, {}), ElementsAre(int64_t{5} << 40));
  const Longs second = RunOnRows(*execution, {});
  EXPECT_NE(second[0], int64_t{5} << 40);
  execution->SetSeed(int64_t{5} << 40);
  RunOnRows(*execution, {});
  EXPECT_EQ(RunOnRows(*execution, {}), second);
}

// present = concat(past, x), in two rows of at most 6.
Plan CachePlan() {
  SignatureBuilder s;
  const SizeId n = s.Add(Op::kInput, 0, 1);
  const SizeId past = s.Add(Op::kInput, 1, 1);
  const SizeId total = s.Add(Op::kAdd, n, past);
  s.inputs = {s.Rows("x", 2, n), s.Rows("past", 2, past, 6)};
  s.outputs = {s.Rows("present", 2, total)};
  Step step = Launch(kAppend, total, {In(0), In(1), Out(), {SizeArgument(n), SizeArgument(past)}});
  step.global[1] = 2;
  Plan plan = PlanOf(s, {step}, {});
  plan.state = {{.input = 1, .output = 0, .appends = true}};
  return plan;
}

TEST(StateTest, GrowsRewindsAndSurvivesBeingFull) {
  const Plan plan = CachePlan();
  const auto execution = Start(plan, {}, {});
  const auto append = [&](const Longs& x) { return RunOnRows(*execution, {&x, nullptr}, 2); };
  EXPECT_THAT(append({1, 2, -1, -2}), ElementsAre(1, 2, -1, -2));
  EXPECT_THAT(append({3, -3}), ElementsAre(1, 2, 3, -1, -2, -3));
  EXPECT_THAT([&] { append(Ramp(8)); }, FailsWith("the state is full"));
  EXPECT_EQ(execution->StateLength(), 3);
  EXPECT_THAT(append({4, -4}), ElementsAre(1, 2, 3, 4, -1, -2, -3, -4));
  EXPECT_THAT([&] { execution->RewindState(5); }, FailsWith("it holds 4"));
  execution->RewindState(3);
  execution->RewindState(2);
  EXPECT_THAT(append({5, -5}), ElementsAre(1, 2, 5, -1, -2, -5));
  const Longs given{7, -7};
  EXPECT_THAT(RunOnRows(*execution, {&given, &given}, 2), ElementsAre(7, 7, -7, -7));
  execution->Enqueue();
  EXPECT_THAT(append({8, -8}), ElementsAre(7, 7, 7, 8, -7, -7, -7, -8));
  execution->ResetState();
  EXPECT_EQ(execution->StateLength(), 0);
  EXPECT_THAT(append({6, -6}), ElementsAre(6, -6));
}

}  // namespace
}  // namespace foldc::runtime
