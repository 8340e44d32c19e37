// Serves differential.py, which would spend most of its time starting foldc for each small graph.
// Its arguments are those of `foldc run --device` and `--target`.
//
// Messages are lists of byte strings: a count, then each string after its length, as native 64-bit
// integers. A request is a command, a model, and but for "optimize" a tensor for each input (empty
// for its default); "opencl" takes several such sets. A reply is "ok", "declined" or "failed", then
// the results or the reason. A tensor is its element type, rank and sizes as integers, and then its
// elements.
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <iostream>
#include <string>
#include <vector>

#include "compiler/base/status.h"
#include "compiler/io/load.h"
#include "compiler/io/save.h"
#include "driver/common/runtime_status.h"
#include "driver/device/device_model.h"
#include "folding_kernels/evaluator.h"
#include "passes/optimize.h"

namespace foldc {
namespace {

using Message = std::vector<std::string>;

int64_t ReadInt() {
  int64_t number = 0;
  std::cin.read(reinterpret_cast<char*>(&number), sizeof(number));
  return number;
}

void AppendInt(std::string& text, int64_t number) {
  text.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

Message Receive() {
  Message message(ReadInt());
  for (std::string& part : message) {
    part.resize(ReadInt());
    std::cin.read(part.data(), std::ssize(part));
  }
  return message;
}

void Send(const Message& message) {
  std::string text;
  AppendInt(text, std::ssize(message));
  for (const std::string& part : message) {
    AppendInt(text, std::ssize(part));
    text += part;
  }
  std::cout << text << std::flush;
}

Datum Decode(std::string_view text) {
  if (text.empty()) return {};
  const auto take = [&text] {
    int64_t number = 0;
    std::memcpy(&number, text.data(), sizeof(number));
    text.remove_prefix(sizeof(number));
    return number;
  };
  const auto type = static_cast<DType>(take());
  Shape shape(take());
  for (int64_t& size : shape) size = take();
  return Tensor(type, shape, Bytes::Copy(text.data(), text.size()));
}

std::string Encode(const Tensor& tensor) {
  std::string text;
  AppendInt(text, static_cast<int64_t>(tensor.dtype()));
  AppendInt(text, tensor.rank());
  for (const int64_t size : tensor.shape()) AppendInt(text, size);
  return text.append(tensor.bytes().view());
}

// One plan, with the sizes that the model leaves free, runs every set of inputs. All graphs share a
// context: making one takes longer than a graph.
class OpenCl {
 public:
  explicit OpenCl(DeviceRequest request) : request_(std::move(request)) {}

  absl::StatusOr<std::vector<Datum>> Run(const Model& model, absl::Span<const Datum> inputs) {
    if (!context_) FOLDC_RETURN_IF_ERROR(Connect());
    Observer deaf;
    FOLDC_ASSIGN_OR_RETURN(const Model lowered, LowerForDevice(model, {}, deaf));
    FOLDC_ASSIGN_OR_RETURN(const auto running, DeviceModel::Start(lowered, setup_, deaf));
    std::vector<Datum> outputs;
    for (size_t next = 0; next < inputs.size() || outputs.empty();) {
      Feed feed;
      for (const Port& port : model.graph->input_ports()) feed[port.name] = inputs[next++];
      FOLDC_ASSIGN_OR_RETURN(const std::vector<Datum> results, running->Run(feed));
      outputs.insert(outputs.end(), results.begin(), results.end());
    }
    return outputs;
  }

 private:
  absl::Status Connect() {
    FOLDC_ASSIGN_OR_RETURN(setup_, SetUpDevice(request_));
    setup_.codegen.targets.resize(1);  // A fallback would hide a kernel that does not build.
    return Guarded([&] {
      context_ = runtime::Make("create a context", runtime::clCreateContext, nullptr, 1U,
                               &setup_.device.id, nullptr, nullptr);
      setup_.start.context = context_.get();
    });
  }

  DeviceRequest request_;
  DeviceSetup setup_;
  runtime::Owned<cl_context> context_;
};

absl::StatusOr<Message> Answer(const Message& request, OpenCl& opencl) {
  const std::string& command = request[0];
  FOLDC_ASSIGN_OR_RETURN(Model model,
                         LoadModelFromBytes(Bytes::Copy(request[1].data(), request[1].size())));
  if (command == "optimize") {
    FOLDC_RETURN_IF_ERROR(Optimize(model).status());
    FOLDC_ASSIGN_OR_RETURN(const std::string proto, SerializeModel(model));
    return Message{"ok", proto};
  }
  std::vector<Datum> inputs;
  for (size_t i = 2; i < request.size(); ++i) inputs.push_back(Decode(request[i]));
  if (command == "lower") {
    OptimizeOptions options = {.for_device = true};
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string& name = model.graph->input_ports()[i].name;
      if (inputs[i].is_tensor()) options.input_shapes.push_back({name, inputs[i].tensor().shape()});
    }
    FOLDC_RETURN_IF_ERROR(Optimize(model, options).status());
    std::erase_if(inputs, [](const Datum& input) { return input.is_nothing(); });
  }
  FOLDC_ASSIGN_OR_RETURN(const std::vector<Datum> outputs,
                         command == "opencl"
                             ? opencl.Run(model, inputs)
                             : EvaluateGraph(*model.graph, inputs, {.limits = {.threads = 1}}));
  Message reply = {"ok"};
  for (const Datum& output : outputs) reply.push_back(Encode(output.tensor()));
  return reply;
}

}  // namespace
}  // namespace foldc

int main(int argc, char** argv) {
  constexpr unsigned kMostSeconds = 120;
  if (argc < 2) return 2;
  foldc::OpenCl opencl(
      {.device = argv[1], .kernels = {.targets = {argv + 2, argv + argc}}, .no_cache = true});
  std::ios::sync_with_stdio(false);
  for (foldc::Message request = foldc::Receive(); !request.empty(); request = foldc::Receive()) {
    alarm(kMostSeconds);  // A request that hangs ends as a crash.
    const absl::StatusOr<foldc::Message> reply = foldc::Answer(request, opencl);
    alarm(0);
    const std::string verdict = foldc::IsDeclined(reply.status()) ? "declined" : "failed";
    foldc::Send(reply.ok() ? *reply : foldc::Message{verdict, foldc::FormatError(reply.status())});
  }
}
