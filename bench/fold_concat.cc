// Folds a Concat of 256 MB on each axis, beside memcpy into fresh memory: from malloc, and from
// foldc's own allocator, which asks for huge pages. Ratios above 1 mean that folding is faster.
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "folding_kernels/evaluator.h"

namespace foldc {
namespace {

constexpr int kParts = 4;
constexpr int kRuns = 7;

// `run` returns its result, which is freed off the clock.
template <typename Run>
double BestSeconds(Run run) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int i = 0; i < kRuns; ++i) {
    const auto start = std::chrono::steady_clock::now();
    const auto result = run();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

// Out of the optimiser's sight, or a copy that nothing reads would be dropped.
[[gnu::noipa]] void CopyInto(void* target, const Bytes& source) {
  std::memcpy(target, source.data(), source.size());
}

void Run() {
  const Shape shape = {16, 64, 128, 128};
  const size_t part_bytes = PayloadBytes(DType::kFloat32, Count(shape));
  Bytes source = Bytes::Allocate(kParts * part_bytes).value();
  std::memset(source.mutable_data(), 1, source.size());
  Graph graph;
  std::vector<Value*> inputs;
  std::vector<Datum> parts;
  for (int i = 0; i < kParts; ++i) {
    inputs.push_back(graph.AddInput({}));
    parts.emplace_back(Tensor(DType::kFloat32, shape, source.Slice(i * part_bytes, part_bytes)));
  }
  Node& concat = graph.AddNode({.type = "Concat", .opset = 13}, inputs);
  concat.AddOutput("joined");

  const double plain = BestSeconds([&] {
    std::unique_ptr<void, decltype(&std::free)> target(std::malloc(source.size()), &std::free);
    CopyInto(target.get(), source);
    return target;
  });
  const double huge = BestSeconds([&] {
    Bytes target = Bytes::Allocate(source.size()).value();
    CopyInto(target.mutable_data(), source);
    return target;
  });
  std::cout << absl::StrFormat("memcpy of %d MB: %.1f ms from malloc, %.1f ms with huge pages\n",
                               source.size() >> 20, plain * 1e3, huge * 1e3)
            << "axis  threads      ms  vs malloc  vs huge pages\n";
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    concat.mutable_attributes().Set("axis", axis);
    for (const int threads : {1, 0}) {
      const double seconds =
          BestSeconds([&] { return EvaluateNode(concat, parts, {.threads = threads}).value(); });
      std::cout << absl::StrFormat("%4d  %7s  %6.1f  %9.2f  %13.2f\n", axis,
                                   threads == 0 ? "all" : "1", seconds * 1e3, plain / seconds,
                                   huge / seconds);
    }
  }
}

}  // namespace
}  // namespace foldc

int main() { foldc::Run(); }
