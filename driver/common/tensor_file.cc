#include "driver/common/tensor_file.h"

#include <algorithm>

#include "compiler/base/mapped_file.h"
#include "compiler/io/atomic_file.h"
#include "compiler/io/datum_file.h"
#include "driver/common/runtime_status.h"
#include "runtime/arrays/array.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;

Tensor TensorOf(const runtime::Array& array) {
  return {static_cast<DType>(array.dtype), Shape(array.shape.begin(), array.shape.end()),
          Bytes::Copy(array.bytes.data(), array.bytes.size())};
}

absl::StatusOr<Datum> ReadAnyType(const fs::path& path, Type::Kind kind) {
  if (path.extension() == ".pb") return LoadDatum(path, kind);
  FOLDC_ASSIGN_OR_RETURN(const Bytes file, MapFile(path));
  runtime::Array array;
  absl::Status status = Guarded([&] { array = runtime::ParseNpy(file.view()); });
  if (status.ok()) return Datum(TensorOf(array));
  return WithSubject(WithRemedy(std::move(status),
                                "give a file from numpy.save, or a TensorProto "
                                "whose name ends in .pb"),
                     path.string());
}

absl::StatusOr<Tensor> Conform(const Tensor& tensor, const Port& port) {
  const Type& declared = port.declared;
  const auto allows = [](const Dim& dim, int64_t size) { return !dim.is_number() || dim.Is(size); };
  if (declared.dims && !std::ranges::equal(*declared.dims, tensor.shape(), allows)) {
    return WithRemedy(Invalid("it has the shape ", ShapeText(tensor.shape()), ", but input ",
                              Quoted(port.name), " is ", declared.ToString()),
                      "give a file of that shape, or change the input with --input-shape");
  }
  if (tensor.dtype() == declared.dtype) return tensor;
  runtime::Array array{.dtype = static_cast<int>(tensor.dtype()),
                       .shape = {tensor.shape().begin(), tensor.shape().end()},
                       .bytes = std::string(tensor.bytes().view())};
  FOLDC_RETURN_IF_ERROR(
      Guarded([&] { runtime::ConvertArray(array, static_cast<int>(declared.dtype)); }));
  return TensorOf(array);
}

absl::StatusOr<AtomicFile> StageNpy(const Tensor& tensor, const fs::path& path) {
  FOLDC_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  FOLDC_RETURN_IF_ERROR(file.Write(runtime::NpyHeader(
      static_cast<int>(tensor.dtype()), {tensor.shape().begin(), tensor.shape().end()})));
  FOLDC_RETURN_IF_ERROR(file.Write(tensor.bytes()));
  FOLDC_RETURN_IF_ERROR(file.Flush());
  return file;
}

}  // namespace

absl::StatusOr<Datum> ReadInputFile(const Port& port, const fs::path& path) {
  FOLDC_ASSIGN_OR_RETURN(Datum stored, ReadAnyType(path, port.declared.kind));
  if (!port.declared.is_tensor()) return stored;
  absl::StatusOr<Tensor> tensor = Conform(stored.tensor(), port);
  if (!tensor.ok()) return WithSubject(tensor.status(), path.string());
  return Datum(*std::move(tensor));
}

absl::Status MakeFolder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) return absl::OkStatus();
  return WithSubject(Invalid("cannot make this folder: ", error.message()), folder.string());
}

absl::StatusOr<std::vector<fs::path>> WriteOutputFiles(absl::Span<const Port> ports,
                                                       absl::Span<const Datum> outputs,
                                                       const fs::path& folder) {
  // Staged files stay open, so a model with very many outputs commits them in groups.
  constexpr size_t kMostStaged = 256;
  FOLDC_RETURN_IF_ERROR(MakeFolder(folder));
  std::vector<fs::path> paths;
  std::vector<AtomicFile> staged;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Type::Kind kind = ports[i].declared.kind;
    const bool fits_numpy =
        kind != Type::Kind::kOptional &&
        runtime::NpyElementBytes(static_cast<int>(outputs[i].tensor().dtype())) > 0;
    paths.push_back(folder / absl::StrCat("output_", i, fits_numpy ? ".npy" : ".pb"));
    if (fits_numpy) {
      FOLDC_ASSIGN_OR_RETURN(AtomicFile file, StageNpy(outputs[i].tensor(), paths.back()));
      staged.push_back(std::move(file));
    } else {
      FOLDC_RETURN_IF_ERROR(SaveDatum(outputs[i], ports[i].name, paths.back(), kind));
    }
    if (staged.size() < kMostStaged && i + 1 < outputs.size()) continue;
    for (AtomicFile& file : staged) FOLDC_RETURN_IF_ERROR(file.Commit());
    staged.clear();
  }
  return paths;
}

}  // namespace foldc
