#include "providers/onnxruntime/provider.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "providers/onnxruntime/attempt.h"
#include "providers/onnxruntime/region_kernel.h"
#include "runtime/opencl/binary_cache.h"

namespace foldc::provider {
namespace {

using runtime::InvalidArgument;

// ONNX Runtime files a provider's options among the session's, under its name in lower case.
std::map<std::string, std::string> GivenOptions(const OrtSessionOptions& session_options) {
  constexpr std::string_view kPrefix = "ep.foldcexecutionprovider.";
  OrtKeyValuePairs* entries = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(&session_options, &entries));
  std::map<std::string, std::string> given;
  for (const auto& [key, value] : Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
    if (key.starts_with(kPrefix)) given[key.substr(kPrefix.size())] = value;
  }
  return given;
}

size_t DeviceIndex(const std::string& device) {
  constexpr std::string_view kPrefix = "opencl:";
  if (device == "opencl") return 0;
  const char* end = device.data() + device.size();
  size_t index = 0;
  const auto [stop, error] = std::from_chars(
      device.data() + (device.starts_with(kPrefix) ? kPrefix.size() : 0), end, index);
  if (error == std::errc() && stop == end) return index;
  throw InvalidArgument(
      "foldc's device is opencl, or opencl:N as foldc devices lists them, not \"" + device + "\"");
}

runtime::ModelOptions ReadOptions(const OrtSessionOptions& session_options) {
  runtime::ModelOptions options{.cache_folder = runtime::DefaultCacheFolder(),
                                .shows_progress = true};
  for (const auto& [key, value] : GivenOptions(session_options)) {
    if (key == "device") {
      options.device = DeviceIndex(value);
    } else if (key == "cache_dir") {
      options.cache_folder = value;
    } else if (key == "precision" || key == "storage" || key == "target" || key == "tuning") {
      options.flags.push_back("--" + key + "=" + value);
    } else {
      throw InvalidArgument("foldc's provider has no option \"" + key +
                            "\", only precision, device, storage, target, tuning and cache_dir");
    }
  }
  return options;
}

std::string Describe(Ort::ConstNode node) {
  std::string name = node.GetName();
  for (const Ort::ConstValueInfo& output : node.GetOutputs()) {
    if (name.empty() && output != nullptr) name = output.GetName();
  }
  const std::string domain = node.GetDomain();
  return "node \"" + name + "\" (" + (domain.empty() ? "" : domain + ".") + node.GetOperatorType() +
         ")";
}

}  // namespace

Provider::Provider(const OrtSessionOptions& session_options, const OrtLogger& logger,
                   bool passes_captures)
    : OrtEp{.ort_version_supported = ORT_API_VERSION},
      logger_(&logger),
      options_(ReadOptions(session_options)),
      passes_captures_(passes_captures) {
  runtime::ClaimOpenCl();
  device_ = runtime::DeviceAt(options_.device);
  // Later, ONNX Runtime would answer a wrong flag by running the model without this provider.
  const runtime::Compiler tries_the_flags({.pieces = {"g (float x) => (float y) { y = Neg(x) }"}},
                                          options_, device_);
  GetName = [](const OrtEp*) noexcept { return kProviderName; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* support) noexcept {
    return Attempt([&] { static_cast<Provider*>(self)->Claim(Ort::ConstGraph(graph), *support); });
  };
  Compile = [](OrtEp* self, const OrtGraph** regions, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** kernels, OrtNode**) noexcept {
    return Attempt(
        [&] { static_cast<Provider*>(self)->CompileRegions(regions, fused, count, kernels); });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, size_t count) noexcept {
    if (runtime::HasInheritedOpenCl()) return;
    for (size_t i = 0; i < count; ++i) delete static_cast<RegionKernel*>(kernels[i]);
  };
}

void Provider::Claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo& support) {
  // Subgraphs are offered before the nodes that hold them, which go as a whole or not at all.
  if (graph.GetParentNode() != nullptr) return;
  const Partition partition = PartitionGraph(
      graph,
      [&](const runtime::ModelSource& source) {
        return runtime::Compiler(source, options_, device_).Refusals(/*may_run=*/true)->refused;
      },
      passes_captures_);
  LogLeftNodes(partition.left);
  const OrtNodeFusionOptions fusion{.ort_version_supported = ORT_API_VERSION,
                                    .drop_constant_initializers = true};
  for (const std::vector<Ort::ConstNode>& region : partition.regions) {
    const std::vector<const OrtNode*> nodes(region.begin(), region.end());
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(&support, nodes.data(),
                                                                        nodes.size(), &fusion));
  }
}

void Provider::CompileRegions(const OrtGraph** regions, const OrtNode** fused, size_t count,
                              OrtNodeComputeInfo** kernels) {
  std::vector<std::unique_ptr<RegionKernel>> compiled;
  for (size_t i = 0; i < count; ++i) {
    compiled.push_back(std::make_unique<RegionKernel>(Ort::ConstGraph(regions[i]),
                                                      Ort::ConstNode(fused[i]), options_));
    const std::string& note = compiled.back()->note();
    if (!note.empty()) LogOnce(ORT_LOGGING_LEVEL_WARNING, "foldc: " + note);
  }
  for (size_t i = 0; i < count; ++i) kernels[i] = compiled[i].release();
}

void Provider::LogLeftNodes(const std::vector<LeftNode>& left) {
  constexpr size_t kMostWarnings = 20;
  for (size_t i = 0; i < left.size(); ++i) {
    LogOnce(i < kMostWarnings ? ORT_LOGGING_LEVEL_WARNING : ORT_LOGGING_LEVEL_INFO,
            "foldc leaves " + Describe(left[i].node) + " to ONNX Runtime: " + left[i].cause);
  }
  if (left.size() <= kMostWarnings) return;
  LogOnce(ORT_LOGGING_LEVEL_WARNING, "foldc leaves " + std::to_string(left.size() - kMostWarnings) +
                                         " more nodes; log_severity_level = 1 lists them");
}

void Provider::LogOnce(OrtLoggingLevel level, const std::string& message) {
  if (logged_.insert(message).second) ORT_CXX_LOG(logger_, level, message.c_str());
}

}  // namespace foldc::provider
