// The .pb files of ONNX's test data: TensorProto, SequenceProto and OptionalProto.
#ifndef FOLDC_COMPILER_IO_DATUM_FILE_H_
#define FOLDC_COMPILER_IO_DATUM_FILE_H_

#include <filesystem>
#include <string_view>

#include "compiler/ir/type.h"
#include "compiler/tensor/datum.h"

namespace foldc {

// The bytes do not say which message they are: `kind` does.
absl::StatusOr<Datum> LoadDatum(const std::filesystem::path& path,
                                Type::Kind kind = Type::Kind::kTensor);

// An OptionalProto if `kind` says so or `datum` is nothing, else the message that fits `datum`.
absl::Status SaveDatum(const Datum& datum, std::string_view name, const std::filesystem::path& path,
                       Type::Kind kind = Type::Kind::kTensor);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_DATUM_FILE_H_
