#include "compiler/io/datum_file.h"

#include "compiler/base/mapped_file.h"
#include "compiler/base/status.h"
#include "compiler/io/atomic_file.h"
#include "compiler/onnx/fields.h"
#include "compiler/onnx/tensor_proto.h"

namespace foldc {
namespace {

// SequenceProto.DataType and OptionalProto.DataType.
constexpr int kHoldsTensor = 1;
constexpr int kHoldsSequence = 3;

absl::StatusOr<Datum> ReadDatum(std::string_view proto, Type::Kind kind,
                                const ProtoSource& source) {
  if (kind != Type::Kind::kSequence && kind != Type::Kind::kOptional) {
    FOLDC_ASSIGN_OR_RETURN(const NamedTensor named, ReadTensorProto(proto, source));
    return named.tensor.Aligned();
  }
  std::vector<Tensor> tensors;
  WireReader reader(proto);
  while (reader.Next()) {
    if (reader.number() == ContainerField::kTensor) {
      FOLDC_ASSIGN_OR_RETURN(const NamedTensor named, ReadTensorProto(reader.Text(), source));
      tensors.push_back(named.tensor.Aligned());
    } else if (reader.number() == ContainerField::kSequence && kind == Type::Kind::kOptional) {
      return ReadDatum(reader.Text(), Type::Kind::kSequence, source);
    } else if (reader.number() > ContainerField::kTensor) {
      return Declined("it holds something other than tensors");
    }
  }
  FOLDC_RETURN_IF_ERROR(reader.status());
  if (kind == Type::Kind::kSequence) return Datum(std::move(tensors));
  return tensors.empty() ? Datum() : Datum(tensors.back());
}

WireWriter DatumMessage(const Datum& datum, std::string_view name, bool as_optional) {
  WireWriter out;
  if (datum.is_tensor() && !as_optional) {
    WriteTensorHeader(datum.tensor(), name, out);
    WriteTensorElements(datum.tensor(), out);
    return out;
  }
  out.Text(ContainerField::kName, name);
  if (datum.is_nothing()) return out;
  const bool wraps_sequence = as_optional && datum.is_sequence();
  out.Integer(ContainerField::kElementKind, wraps_sequence ? kHoldsSequence : kHoldsTensor);
  if (as_optional) {
    out.Message(wraps_sequence ? ContainerField::kSequence : ContainerField::kTensor,
                DatumMessage(datum, "", false));
    return out;
  }
  for (const Tensor& tensor : datum.sequence()) {
    out.Message(ContainerField::kTensor, DatumMessage(tensor, "", false));
  }
  return out;
}

}  // namespace

absl::StatusOr<Datum> LoadDatum(const std::filesystem::path& path, Type::Kind kind) {
  FOLDC_ASSIGN_OR_RETURN(const Bytes file, MapFile(path));
  absl::StatusOr<Datum> datum = ReadDatum(file.view(), kind, {.file = file});
  if (!datum.ok()) return WithSubject(datum.status(), path.string());
  return datum;
}

absl::Status SaveDatum(const Datum& datum, std::string_view name, const std::filesystem::path& path,
                       Type::Kind kind) {
  return WriteFileAtomically(path,
                             DatumMessage(datum, name, kind == Type::Kind::kOptional).Flatten());
}

}  // namespace foldc
