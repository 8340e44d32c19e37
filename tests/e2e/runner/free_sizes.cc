// Uses the runners of test_free_runners.py as an application would. The argument names a scenario.
#include <map>
#include <numeric>
#include <thread>

#include "cache.h"
#include "expect.h"
#include "pick.h"

namespace {

namespace cache = foldc::cache;  // sums = the running sums of all x so far, at most 6, in two rows
namespace pick = foldc::pick;    // sum = a + b; where = NonZero(sum); count = Size(where)
using Longs = std::vector<int64_t>;

Longs SizesOf(const pick::Dims& dims) { return {dims.begin(), dims.end()}; }

void CallAtSizes(pick::Model& model, size_t first, size_t last) {
  pick::Tensor<float> sum;
  pick::Tensor<int64_t> where;
  int64_t count[1];
  for (size_t size = first; size <= last; ++size) {
    Floats a(size);
    std::iota(a.begin(), a.end(), 0.0F);
    const Floats b(size, -1);
    EXPECT(model.Run({{a, {size}}, {b, {size}}}, {&sum, &where, count}, error));
    const auto nonzero = static_cast<int64_t>(size < 2 ? size : size - 1);
    EXPECT(sum.data.size() == size && SizesOf(where.dims) == Longs{1, nonzero});
    EXPECT(count[0] == nonzero && (size == 0 || sum.data.back() == a.back() - 1));
    EXPECT(size < 3 || (where.data[1] == 2 && where.data.back() == nonzero));
  }
}

void HostArrays() {
  const auto model = pick::Model::Create({}, error);
  EXPECT(model);
  CallAtSizes(*model, 0, 5);
  const Floats three{1, 0, 2};
  const Floats two{1, 2};
  int64_t count[1];
  const pick::Outputs only_count{nullptr, nullptr, count};
  EXPECT(model->Run({{three, {3}}, {three, Longs{3}}}, only_count, error) && count[0] == 2);
  EXPECT(!model->Run({{three, {3}}, {two, {2}}}, only_count, error) &&
         ErrorHas("axis 0 (\"n\") of input \"b\" is 2") && ErrorHas("input \"a\" is 3"));
  EXPECT(!model->Run({{two, {3}}, {three, {3}}}, only_count, error) &&
         ErrorHas("input \"a\" has 8 bytes, but needs 12"));
  EXPECT(!model->Run({{three, {1, 1, 1, 3}}, {three, {3}}}, only_count, error) &&
         ErrorHas("the model takes [n]"));
  pick::OutputDims dims;
  EXPECT(model->InferDims({{7}, {7}}, dims, error) && SizesOf(dims.sum) == Longs{7} &&
         SizesOf(dims.where) == Longs{1, -1});
  EXPECT(model->Reserve({{1000}, {1000}}, error));
  std::thread other([&] { CallAtSizes(*model, 2000, 2030); });
  CallAtSizes(*model, 10, 40);
  other.join();
}

void DeviceBuffers() {
  const auto model = pick::Model::Create({}, error);
  EXPECT(model);
  cl_mem a = Buffer(model->context(), {1, 0, 2, 5});
  cl_mem count = Buffer(model->context(), {0, 0});
  EXPECT(model->Enqueue({{a, {3}}, {a, {3}}}, {nullptr, nullptr, count}, nullptr, error));
  EXPECT(SizesOf(model->latest_dims(pick::Output::where)) == Longs{1, 2});
  EXPECT(Read(model->queue(), model->latest_buffer(pick::Output::sum), 3) == Floats{2, 0, 4});
  cl_mem sum = Buffer(model->context(), {0, 0, 0});
  EXPECT(model->Enqueue({{a, {1}}, {a, {1}}}, {sum, nullptr, count}, nullptr, error));
  EXPECT(Read(model->queue(), sum, 3) == Floats{2, 0, 0});
  EXPECT(!model->Enqueue({{a, {4}}, {a, {4}}}, {sum, nullptr, count}, nullptr, error) &&
         ErrorHas("16 bytes, not 12"));
}

void CApi() {
  foldc_pick_model* model = foldc_pick_create(nullptr);
  const float a[] = {1, 0, 2};
  const void* inputs[] = {a, a};
  const size_t bytes[] = {sizeof(a), sizeof(a)};
  const foldc_pick_shape shapes[] = {{1, {3}}, {1, {3}}};
  foldc_pick_result results[3] = {};
  EXPECT(foldc_pick_run_shaped(model, inputs, bytes, shapes, results) == 0);
  EXPECT(results[1].bytes == 16 && results[1].shape.rank == 2 && results[1].shape.dims[1] == 2);
  EXPECT(static_cast<int64_t*>(results[1].data)[1] == 2);
  for (foldc_pick_result& result : results) foldc_pick_release_result(&result);
  foldc_pick_shape outputs[3];
  EXPECT(foldc_pick_infer_shapes(model, shapes, outputs) == 0 && outputs[0].dims[0] == 3);
  EXPECT(foldc_pick_reserve(model, shapes) == 0);
  cl_mem buffer = Buffer(foldc_pick_get_context(model), {3, 0, 0});
  const cl_mem buffers[] = {buffer, buffer};
  const cl_mem targets[] = {nullptr, nullptr, Buffer(foldc_pick_get_context(model), {0, 0})};
  EXPECT(foldc_pick_enqueue_shaped(model, buffers, shapes, targets, outputs, 0, nullptr, nullptr) ==
         0);
  EXPECT(outputs[1].dims[1] == 1);
  EXPECT(Read(foldc_pick_get_queue(model), foldc_pick_latest_buffer(model, 0), 1) == Floats{6});
  foldc_pick_destroy(model);
  EXPECT(foldc_cache_input_count() == 1 && foldc_cache_output_count() == 1);
}

void State() {
  const auto model = cache::Model::Create({}, error);
  EXPECT(model && model->state_length() == 0);
  cache::Tensor<float> sums;
  const auto append = [&](const Floats& x) {
    return model->Run({{x, {2, x.size() / 2}}}, {&sums}, error);
  };
  EXPECT(append({1, 2, 10, 20}) && sums.data == Floats{3, 30});
  EXPECT(append({4, 40}) && sums.data == Floats{7, 70} && model->state_length() == 3);
  EXPECT(!append(Floats(8)) && ErrorHas("the state is full") && model->state_length() == 3);
  EXPECT(model->RewindState(1, error) && append({8, 80}) && sums.data == Floats{9, 90});
  EXPECT(model->ResetState(error) && append({5, 50}) && sums.data == Floats{5, 50});
}

// Whichever call of OpenCL fails, `use` reports it or gets round it, and then works.
template <typename Model, typename Use>
void SurviveEachFailingCall(const Use& use) {
  constexpr const char* kCounter = "OPENCL_CALLS_TO_FAILURE";
  int reported = 0;
  for (int call = 1; call == 1 || std::getenv(kCounter) == std::string("0"); ++call) {
    setenv(kCounter, std::to_string(call).c_str(), 1);
    std::unique_ptr<Model> model = Model::Create({}, error);
    if (model && use(*model)) continue;
    EXPECT(ErrorHas("CL_OUT_OF_RESOURCES") || ErrorHas("CL_MEM_OBJECT_ALLOCATION_FAILURE"));
    ++reported;
    if (!model) model = Model::Create({}, error);
    EXPECT(model && use(*model));
  }
  EXPECT(reported > 10);
}

void FailingCalls() {
  SurviveEachFailingCall<cache::Model>([](cache::Model& model) {
    cache::Tensor<float> sums;
    const auto append = [&](const Floats& x) {
      return model.Run({{x, {2, x.size() / 2}}}, {&sums}, error);
    };
    if (!model.ResetState(error) || !append({1, 2, 10, 20}) || !append({4, 40}) ||
        !model.RewindState(1, error) || !append({8, 80})) {
      return false;
    }
    EXPECT(sums.data == Floats{9, 90});
    return true;
  });
  SurviveEachFailingCall<pick::Model>([](pick::Model& model) {
    const Floats a{1, 0, 2};
    pick::Tensor<int64_t> where;
    int64_t count[1];
    if (!model.Run({{a, {3}}, {a, {3}}}, {nullptr, &where, count}, error)) return false;
    EXPECT(where.data == Longs{0, 2} && count[0] == 2);
    return true;
  });
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::map<std::string, void (*)()> scenarios{{"host_arrays", HostArrays},
                                                    {"device_buffers", DeviceBuffers},
                                                    {"c_api", CApi},
                                                    {"state", State},
                                                    {"failing_calls", FailingCalls}};
  scenarios.at(argv[1])();
}
