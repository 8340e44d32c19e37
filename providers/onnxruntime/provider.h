#ifndef FOLDC_PROVIDERS_ONNXRUNTIME_PROVIDER_H_
#define FOLDC_PROVIDERS_ONNXRUNTIME_PROVIDER_H_

#include <set>
#include <string>

#include "providers/onnxruntime/partition.h"

namespace foldc::provider {

inline constexpr const char* kProviderName = "FoldcExecutionProvider";

// One session's provider.
class Provider : public OrtEp {
 public:
  Provider(const OrtSessionOptions& session_options, const OrtLogger& logger, bool passes_captures);

 private:
  void Claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo& support);
  void CompileRegions(const OrtGraph** regions, const OrtNode** fused, size_t count,
                      OrtNodeComputeInfo** kernels);
  void LogLeftNodes(const std::vector<LeftNode>& left);
  void LogOnce(OrtLoggingLevel level, const std::string& message);

  Ort::Logger logger_;
  runtime::ModelOptions options_;
  runtime::Device device_;
  bool passes_captures_;          // As PartitionGraph has it.
  std::set<std::string> logged_;  // ONNX Runtime may ask about a graph more than once.
};

}  // namespace foldc::provider

#endif  // FOLDC_PROVIDERS_ONNXRUNTIME_PROVIDER_H_
