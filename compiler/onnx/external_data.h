#ifndef FOLDC_COMPILER_ONNX_EXTERNAL_DATA_H_
#define FOLDC_COMPILER_ONNX_EXTERNAL_DATA_H_

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/base/bytes.h"

namespace foldc {

// The side files of one model. They must lie in its folder, links resolved.
class ExternalData {
 public:
  // With an empty `folder` every reference is refused. `model` is the file in it, if there is one.
  explicit ExternalData(std::filesystem::path folder, std::filesystem::path model = {})
      : folder_(std::move(folder)), model_(std::move(model)) {}

  absl::StatusOr<Bytes> Read(std::string_view location, uint64_t offset, uint64_t length);

  std::vector<std::string> Paths() const;
  int64_t TotalBytes() const;

 private:
  absl::StatusOr<std::filesystem::path> Resolve(const std::string& location) const;

  std::filesystem::path folder_;
  std::filesystem::path model_;
  std::map<std::string, Bytes> files_;  // By location.
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_EXTERNAL_DATA_H_
