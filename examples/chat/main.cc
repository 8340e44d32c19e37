// The loop of chat.py in C++: prints the greedy tokens that follow those on the command line.
// Usage: generate MODEL.foldc COUNT TOKEN...   for a model compiled with --state auto.
#include <foldc/runtime.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace {

constexpr int32_t kFloat = 1;
constexpr int32_t kInt64 = 7;

void Require(bool holds, const char* fault) {
  if (holds) return;
  std::cerr << fault << "\n";
  std::exit(1);
}

void Check(foldcrt_status status) { Require(status == FOLDCRT_OK, foldcrt_error()); }

// Adds `tokens` to the state, and returns the likeliest next one.
int64_t Next(const foldcrt_info& info, foldcrt_execution* execution,
             const std::vector<int64_t>& tokens) {
  int64_t past = 0;
  Check(foldcrt_get_state_length(execution, &past));
  std::vector<int64_t> positions(tokens.size());
  std::iota(positions.begin(), positions.end(), past);
  const std::map<std::string, std::vector<int64_t>> rows{
      {"input_ids", tokens},
      {"attention_mask", std::vector<int64_t>(past + tokens.size(), 1)},
      {"position_ids", positions}};

  std::vector<int64_t> shapes(2 * info.input_count, 1);
  std::vector<foldcrt_tensor> inputs;
  for (size_t i = 0; i < info.input_count; ++i) {
    const auto row = rows.find(info.inputs[i].name);
    Require(row != rows.end(), "the model has other inputs; compile it with --state auto");
    const std::vector<int64_t>& values = row->second;
    shapes[2 * i + 1] = static_cast<int64_t>(values.size());
    inputs.push_back({values.data(), values.size() * sizeof(int64_t), &shapes[2 * i], 2, kInt64});
  }
  foldcrt_tensor output;
  Check(foldcrt_run(execution, inputs.data(), &output));
  Require(output.type == kFloat && output.rank > 0, "the model's output is not float logits");
  std::vector<float> logits(output.bytes / sizeof(float));
  void* destination = logits.data();
  Check(foldcrt_read(execution, &destination));
  const auto last = logits.end() - output.shape[output.rank - 1];
  return std::max_element(last, logits.end()) - last;
}

}  // namespace

int main(int argc, char** argv) {
  Require(argc > 3, "usage: generate MODEL.foldc COUNT TOKEN...");
  foldcrt_model* model = nullptr;
  foldcrt_execution* execution = nullptr;
  Check(foldcrt_open(argv[1], nullptr, &model));
  Check(foldcrt_create_execution(model, &execution));
  const foldcrt_info& info = *foldcrt_get_info(model);
  Require(info.output_count == 1, "the model has other outputs; compile it with --state auto");

  std::vector<int64_t> tokens;
  for (int i = 3; i < argc; ++i) tokens.push_back(std::atoll(argv[i]));
  for (int left = std::atoi(argv[2]); left > 0; --left) {
    tokens = {Next(info, execution, tokens)};
    std::cout << tokens[0] << (left > 1 ? " " : "\n") << std::flush;
  }
  foldcrt_destroy_execution(execution);
  foldcrt_close(model);
}
