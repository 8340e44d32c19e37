// Inputs and outputs in files: NumPy's .npy and ONNX's .pb.
#ifndef FOLDC_DRIVER_COMMON_TENSOR_FILE_H_
#define FOLDC_DRIVER_COMMON_TENSOR_FILE_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/ir/graph.h"
#include "compiler/tensor/datum.h"

namespace foldc {

// The content of a file for an input, in the input's type and of a shape that it allows.
absl::StatusOr<Datum> ReadInputFile(const Port& port, const std::filesystem::path& path);

// Writes output_0.npy, output_1.npy, ... (.pb for what NumPy lacks), and makes the folder if
// needed.
absl::StatusOr<std::vector<std::filesystem::path>> WriteOutputFiles(
    absl::Span<const Port> ports, absl::Span<const Datum> outputs,
    const std::filesystem::path& folder);

absl::Status MakeFolder(const std::filesystem::path& folder);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_TENSOR_FILE_H_
