// Plans with free sizes, built by hand. All their tensors hold int64s.
#ifndef FOLDC_TESTS_RUNTIME_FREE_PLANS_H_
#define FOLDC_TESTS_RUNTIME_FREE_PLANS_H_

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "runtime/opencl/start.h"

namespace foldc::runtime {

using Longs = std::vector<int64_t>;
using Kind = Argument::Kind;

inline auto FailsWith(const std::string& text) {
  return ::testing::ThrowsMessage<Error>(::testing::HasSubstr(text));
}

struct SignatureBuilder : Signature {
  SizeId Add(Size::Kind kind, int64_t a = 0, int64_t b = 0) {
    sizes.push_back({kind, a, b});
    return static_cast<SizeId>(sizes.size() - 1);
  }
  SizeId Number(int64_t number) { return Add(Size::Kind::kNumber, number); }
  SizeId Bytes(SizeId count) { return Add(Size::Kind::kMultiply, count, Number(8)); }

  // Of shape [rows, length].
  Port Rows(const std::string& name, int64_t rows, SizeId length, int64_t largest = -1) {
    const SizeId row_count = Number(rows);
    return {.name = name,
            .dtype = 7,
            .shape = {rows, -1},
            .sizes = {row_count, length},
            .size_names = {"", "length"},
            .typical = {rows, 4},
            .largest = {rows, largest},
            .free_bytes = Bytes(Add(Size::Kind::kMultiply, row_count, length))};
  }
};

inline Argument SizeArgument(SizeId size) { return {Kind::kSize, static_cast<uint32_t>(size)}; }

// Gives each input as `rows` rows, and returns the first output. Null stands for state.
inline Longs RunOnRows(Execution& execution, const std::vector<const Longs*>& inputs,
                       int64_t rows = 1) {
  std::vector<Longs> shapes(inputs.size());
  std::vector<Dims> dims(inputs.size());
  std::vector<const void*> data(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr) continue;
    shapes[i] = {rows, std::ssize(*inputs[i]) / rows};
    dims[i] = {shapes[i].data(), 2};
    data[i] = inputs[i]->data();
  }
  const std::lock_guard lock(execution);
  execution.SetShapes(kAnySignature, dims.data());
  execution.Submit(data.data());
  Longs output(execution.bytes(inputs.size()) / 8);
  void* outputs[] = {output.data()};
  execution.ReadOutputs(outputs);
  return output;
}

}  // namespace foldc::runtime

#endif  // FOLDC_TESTS_RUNTIME_FREE_PLANS_H_
