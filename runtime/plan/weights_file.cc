#include "runtime/plan/weights_file.h"

#include <cstring>

#include "runtime/base/checksum.h"
#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

constexpr uint64_t kWeightsVersion = 1;

struct WeightsFields {
  uint64_t version;
  uint64_t bytes;
  uint64_t checksum;
};

}  // namespace

uint64_t WeightsChecksum(const Weights& weights) {
  uint64_t checksum = 0;
  for (const std::string_view weight : weights) checksum = Checksum(weight, checksum);
  return checksum;
}

std::string WeightsHeader(const Weights& weights, uint64_t checksum) {
  WeightsFields fields{kWeightsVersion, 0, checksum};
  for (const std::string_view weight : weights) fields.bytes += weight.size();
  return std::string(kWeightsMagic).append(reinterpret_cast<const char*>(&fields), sizeof(fields));
}

Weights SplitWeights(const Plan& plan, std::string_view payload) {
  Weights weights;
  for (const uint64_t bytes : plan.weight_bytes) {
    if (bytes > payload.size())
      return Fail<Weights>("it is damaged: it is shorter than the model's weights");
    weights.push_back(payload.substr(0, static_cast<size_t>(bytes)));
    payload.remove_prefix(weights.back().size());
  }
  return weights;
}

Weights ParseWeightsFile(const Plan& plan, std::string_view file, uint64_t checksum) {
  constexpr size_t kHeaderBytes = kWeightsMagic.size() + sizeof(WeightsFields);
  if (file.size() < kHeaderBytes || file.substr(0, kWeightsMagic.size()) != kWeightsMagic) {
    return Fail<Weights>("it is not a foldc weights file");
  }
  WeightsFields fields{};
  std::memcpy(&fields, &file[kWeightsMagic.size()], sizeof(fields));
  if (fields.version != kWeightsVersion || fields.checksum != checksum) {
    return Fail<Weights>(
        "it belongs to another model or another compilation; use the file that foldc "
        "compile wrote beside this source");
  }
  const std::string_view payload = file.substr(kHeaderBytes);
  if (payload.size() != fields.bytes) {
    return Fail<Weights>(
        std::string(payload.size() < fields.bytes ? "it is truncated" : "it is too long") +
        ": it has " + std::to_string(file.size()) + " bytes, not " +
        std::to_string(fields.bytes + kHeaderBytes));
  }
  Weights weights = SplitWeights(plan, payload);
  if (WeightsChecksum(weights) != checksum)
    return Fail<Weights>("it is damaged: its checksum is wrong");
  return weights;
}

}  // namespace foldc::runtime
