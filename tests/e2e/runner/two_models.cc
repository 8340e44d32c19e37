// Uses the runners of test_embedding.py's two models as an application would. The argument names a
// scenario.
#include <malloc.h>

#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "counter.h"
#include "expect.h"
#include "scale.h"

namespace {

namespace counter = foldc::counter;  // total = state + step; out = 2 * total
namespace scale = foldc::scale;      // y = x * {1, 2, 3}, for x of [1,3] and [2,3]

static_assert(scale::kShapeSetCount == 2 && scale::kShapeSets[1].inputs.x.dims[0] == 2);
static_assert(scale::kShapeSets[1].outputs.y.elements == 6 &&
              scale::kShapeSets[0].outputs.y.bytes == 12);
static_assert(!scale::kWeightsAreEmbedded && counter::kWeightsAreEmbedded);

std::unique_ptr<scale::Model> MakeScale(const scale::Options& options = {}) {
  auto model = scale::Model::Create(options, error);
  EXPECT(model);
  return model;
}

void ShapeSets() {
  const auto model = MakeScale();
  const float one[] = {1, 1, 1};
  Floats y(3);
  EXPECT(model->Run({one}, {y}, error) && y == Floats{1, 2, 3});
  y.resize(6);
  EXPECT(model->Run({Floats{1, 1, 1, 2, 2, 2}}, {y}, error) && y == Floats{1, 2, 3, 2, 4, 6});
  EXPECT(!model->Run({one}, {y}, error) && ErrorHas("output \"y\" has 24 bytes, but needs 12"));
  EXPECT(!model->Run({one}, {y}, error, 1) && ErrorHas("input \"x\" has 12 bytes, but needs 24"));
  EXPECT(!model->Run({}, {y}, error) && ErrorHas("has 0 bytes"));
  EXPECT(!model->Run({one}, {y}, error, 2) && ErrorHas("no shape set 2"));
}

void WeightsInMemory() {
  std::ifstream file("scale.weights", std::ios::binary);
  std::string content{std::istreambuf_iterator<char>(file), {}};
  scale::Options options;
  options.weights_path = "missing";
  options.weights_data = content.data();
  options.weights_size = content.size();
  const auto model = MakeScale(options);
  content.assign(content.size(), 'x');
  Floats y(3);
  EXPECT(model->Run({Floats{1, 1, 1}}, {y}, error) && y == Floats{1, 2, 3});
  EXPECT(!scale::Model::Create(options, error) && ErrorHas("not a foldc weights file"));
}

void CallersBuffers() {
  const auto first = counter::Model::Create({}, error);
  EXPECT(first);
  scale::Options options;
  options.queue = first->queue();
  EXPECT(MakeScale(options)->queue() == first->queue());
  options = {};
  options.context = first->context();
  const auto model = MakeScale(options);
  cl_context context = model->context();
  EXPECT(context == first->context() && model->queue() != first->queue());

  cl_mem x = Buffer(context, {1, 2, 3});
  cl_mem y = Buffer(context, {0, 0, 0});
  cl_event gate = clCreateUserEvent(context, nullptr);
  cl_event done = nullptr;
  EXPECT(model->Enqueue({x}, {y}, &done, error, 0, {&gate, 1}));  // Waiting here would never end.
  EXPECT(Read(first->queue(), y, 3) == Floats{0, 0, 0});
  clSetUserEventStatus(gate, CL_COMPLETE);
  EXPECT(clWaitForEvents(1, &done) == CL_SUCCESS && Read(first->queue(), y, 3) == Floats{1, 4, 9});
  EXPECT(model->Enqueue({y}, {x}, nullptr, error) &&
         Read(model->queue(), x, 3) == Floats{1, 8, 27});

  EXPECT(!model->Enqueue({x}, {y}, nullptr, error, 1) && ErrorHas("24 bytes, not 12"));
  EXPECT(!model->Enqueue({x}, {x}, nullptr, error) && ErrorHas("a buffer of its own"));
  EXPECT(!model->Enqueue({x}, {}, nullptr, error) && ErrorHas("has no buffer"));
  Floats host(3);
  EXPECT(model->Run({Floats{1, 1, 1}}, {host}, error) && host == Floats{1, 2, 3});
}

void Streaming() {
  const auto model = counter::Model::Create({}, error);
  EXPECT(model && !model->Carry(counter::Output::out, counter::Input::step, error) &&
         ErrorHas("differ"));
  EXPECT(model->Carry(counter::Output::total, counter::Input::state, error));
  const Floats step{1};
  Floats out(2);
  for (const float expected : {2.0F, 4.0F, 6.0F}) {
    EXPECT(model->Run({step, {}}, {out, {}}, error) && out == Floats{expected, expected});
  }
  Floats total(2);
  EXPECT(model->Run({step, Floats{10, 20}}, {out, total}, error) && total == Floats{11, 21});
  cl_mem device_out = Buffer(model->context(), out);
  EXPECT(model->Enqueue({Buffer(model->context(), step), nullptr}, {device_out, nullptr}, nullptr,
                        error));
  EXPECT(Read(model->queue(), device_out, 2) == Floats{24, 44});
  EXPECT(model->ResetState(error) && model->Run({step, {}}, {out, {}}, error) &&
         out == Floats{2, 2});
}

void CallMany(scale::Model& model, int calls, float value) {
  Floats y(3);
  for (int call = 0; call < calls; ++call) {
    const float x = value + static_cast<float>(call);
    EXPECT(model.Run({Floats{x, x, x}}, {y}, error) && y == Floats{x, 2 * x, 3 * x});
  }
}

void Threads() {
  std::thread other([] { CallMany(*MakeScale(), 200, 1000); });
  CallMany(*MakeScale(), 200, 0);
  other.join();
  const auto shared = MakeScale();
  std::thread second([&] { CallMany(*shared, 200, 1000); });
  CallMany(*shared, 200, 0);
  second.join();
}

void NoLeaks() {
  const auto model = MakeScale();
  CallMany(*model, 100, 0);
  const size_t before = mallinfo2().uordblks;
  CallMany(*model, 10000, 0);
  EXPECT(mallinfo2().uordblks < before + 50000);  // The least leak would be 32 bytes a call.
}

}  // namespace

extern "C" int UseFromC(void);

int main(int /*argc*/, char** argv) {
  const std::map<std::string, void (*)()> scenarios{
      {"shape_sets", ShapeSets},
      {"weights_in_memory", WeightsInMemory},
      {"callers_buffers", CallersBuffers},
      {"streaming", Streaming},
      {"threads", Threads},
      {"no_leaks", NoLeaks},
      {"one_call", [] { CallMany(*MakeScale(), 1, 0); }},
      {"many_calls", [] { CallMany(*MakeScale(), 20, 0); }},
      {"c_api", [] { EXPECT(UseFromC() == 0); }}};
  scenarios.at(argv[1])();
}
