#include "compiler/onnx/tensor_proto.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/numbers.h"
#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/onnx/fields.h"

namespace foldc {
namespace {

// Integers that were stored as varints, often an eighth of their size. Saving reuses those.
struct DecodedVarints final : ByteOwner {
  DecodedVarints(Bytes elements, Bytes varints, DType type)
      : decoded(std::move(elements)), encoded(std::move(varints)), dtype(type) {}
  Bytes decoded;
  Bytes encoded;
  DType dtype;
};

struct Fields {
  Shape shape;
  int64_t dtype = 0;
  std::optional<std::string_view> raw;
  int typed_field = 0;
  absl::InlinedVector<std::string_view, 1> typed;
  bool is_external = false;
  std::string_view location;
  std::string_view offset = "0";
  std::string_view length;
};

int TypedFieldOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
    case DType::kComplex64:
      return TensorField::kFloats;
    case DType::kFloat64:
    case DType::kComplex128:
      return TensorField::kDoubles;
    case DType::kInt64:
      return TensorField::kInt64s;
    case DType::kUint32:
    case DType::kUint64:
      return TensorField::kUint64s;
    case DType::kString:
      return TensorField::kStrings;
    default:
      return TensorField::kInt32s;
  }
}

void ReadExternalEntry(std::string_view entry, Fields& fields) {
  const std::string_view key = TextField(entry, EntryField::kKey);
  const std::string_view value = TextField(entry, EntryField::kValue);
  if (key == "location") fields.location = value;
  if (key == "offset") fields.offset = value;
  if (key == "length") fields.length = value;
}

absl::Status ReadFields(std::string_view proto, Fields& fields, NamedTensor& result) {
  WireReader reader(proto);
  while (reader.Next()) {
    switch (reader.number()) {
      case TensorField::kDims:
        reader.AppendIntegers(fields.shape);
        break;
      case TensorField::kDType:
        fields.dtype = reader.Integer();
        break;
      case TensorField::kName:
        result.name = reader.Text();
        break;
      case TensorField::kRaw:
        fields.raw = reader.Text();
        break;
      case TensorField::kFloats:
      case TensorField::kInt32s:
      case TensorField::kStrings:
      case TensorField::kInt64s:
      case TensorField::kDoubles:
      case TensorField::kUint64s:
        fields.typed_field = reader.number();
        fields.typed.push_back(reader.Elements());
        break;
      case TensorField::kExternalData:
        ReadExternalEntry(reader.Text(), fields);
        break;
      case TensorField::kLocation:
        fields.is_external = reader.Integer() == 1;
        break;
      default:
        result.passthrough += reader.field();
    }
  }
  return reader.status();
}

absl::Status WrongSize(size_t have, size_t need, std::string_view unit) {
  return WithRemedy(Invalid("it holds ", have, " ", unit, ", but its type and shape need ", need),
                    "export the model again");
}

Bytes Joined(const Fields& fields, const ProtoSource& source) {
  if (fields.typed.size() == 1) return source.Share(fields.typed[0]);
  std::string joined;
  for (const std::string_view part : fields.typed) joined += part;
  return Bytes::Copy(joined.data(), joined.size());
}

// Each varint holds one element, or one byte of packed ones.
absl::StatusOr<Bytes> DecodeVarints(Bytes encoded, DType dtype, size_t size) {
  const size_t width = std::max(BytesOf(dtype), 1);
  std::string_view rest = encoded.view();
  const size_t count = std::ranges::count_if(rest, [](char byte) { return (byte & 0x80) == 0; });
  if (count != size / width) return WrongSize(count, size / width, "values");
  FOLDC_ASSIGN_OR_RETURN(Bytes decoded, Bytes::Allocate(size));
  for (size_t i = 0; i < count; ++i) {
    uint64_t value = 0;
    if (!TakeVarint(rest, value)) return Invalid("its values are damaged");
    std::memcpy(decoded.mutable_data() + (i * width), &value, width);
  }
  constexpr size_t kWorthKeeping = 64;
  if (!rest.empty() || encoded.size() + kWorthKeeping > size) return decoded;
  const std::byte* data = decoded.data();
  return Bytes(std::make_shared<DecodedVarints>(std::move(decoded), std::move(encoded), dtype),
               data, size);
}

absl::StatusOr<Bytes> ReadExternal(const Fields& fields, size_t size, const ProtoSource& source) {
  uint64_t offset = 0;
  uint64_t length = size;
  if (!absl::SimpleAtoi(fields.offset, &offset) ||
      (!fields.length.empty() && !absl::SimpleAtoi(fields.length, &length))) {
    return Invalid("the offset or length of its external data is not a size");
  }
  if (length != size && length != 0) return WrongSize(length, size, "bytes");
  if (source.external_data == nullptr) return Invalid("its data is in another file");
  return source.external_data->Read(fields.location, offset, size);
}

absl::StatusOr<Bytes> ReadPayload(const Fields& fields, DType dtype, size_t size,
                                  const ProtoSource& source) {
  if (fields.is_external) return ReadExternal(fields, size, source);
  const bool is_raw = fields.raw && (!fields.raw->empty() || fields.typed.empty());
  Bytes stored = is_raw ? source.Share(*fields.raw) : Joined(fields, source);
  const int field = TypedFieldOf(dtype);
  if (!is_raw && field != TensorField::kFloats && field != TensorField::kDoubles) {
    return DecodeVarints(std::move(stored), dtype, size);
  }
  if (stored.size() != size) return WrongSize(stored.size(), size, "bytes");
  return stored;
}

// Kernels read the bytes as C++ bools.
Bytes ZeroOrOne(Bytes bytes) {
  if (std::ranges::all_of(bytes.view(), [](char byte) { return byte == 0 || byte == 1; })) {
    return bytes;
  }
  std::string values(bytes.view());
  for (char& value : values) value = value == 0 ? 0 : 1;
  return Bytes::Copy(values.data(), values.size());
}

absl::StatusOr<Tensor> BuildTensor(Fields& fields, const ProtoSource& source) {
  const std::optional<DType> dtype = DTypeFromOnnx(fields.dtype);
  if (!dtype) return Invalid("its element type, ", fields.dtype, ", is not one that foldc knows");
  if (fields.shape.size() > kMaxRank) {
    return Declined("its rank is ", fields.shape.size(), "; the limit is ", kMaxRank);
  }
  const std::optional<int64_t> count = CheckedCount(fields.shape);
  if (!count) return Invalid("its shape ", ShapeText(fields.shape), " is negative or too large");
  if (!fields.typed.empty() && fields.typed_field != TypedFieldOf(*dtype)) {
    return Invalid("its values are stored in a field that is not for ", *dtype);
  }
  if (*dtype == DType::kString) {
    if (std::ssize(fields.typed) != *count) return WrongSize(fields.typed.size(), *count, "values");
    return Tensor::OfStrings(std::move(fields.shape), {fields.typed.begin(), fields.typed.end()});
  }
  FOLDC_ASSIGN_OR_RETURN(Bytes bytes,
                         ReadPayload(fields, *dtype, PayloadBytes(*dtype, *count), source));
  if (*dtype == DType::kBool) bytes = ZeroOrOne(std::move(bytes));
  if (bytes.data() == nullptr) bytes = Bytes::Copy(nullptr, 0);
  return Tensor(*dtype, std::move(fields.shape), std::move(bytes));
}

}  // namespace

absl::StatusOr<NamedTensor> ReadTensorProto(std::string_view proto, const ProtoSource& source) {
  NamedTensor result;
  Fields fields;
  FOLDC_RETURN_IF_ERROR(ReadFields(proto, fields, result));
  absl::StatusOr<Tensor> tensor = BuildTensor(fields, source);
  if (!tensor.ok()) return WithSubject(tensor.status(), "tensor " + Quoted(result.name));
  result.tensor = *std::move(tensor);
  return result;
}

void WriteTensorHeader(const Tensor& tensor, std::string_view name, WireWriter& out) {
  for (const int64_t size : tensor.shape()) out.Integer(TensorField::kDims, size);
  out.Integer(TensorField::kDType, static_cast<int>(tensor.dtype()));
  if (!name.empty()) out.Text(TensorField::kName, name);
}

void WriteTensorElements(const Tensor& tensor, WireWriter& out) {
  const auto* varints = dynamic_cast<const DecodedVarints*>(tensor.bytes().owner());
  if (tensor.dtype() == DType::kString) {
    for (const std::string& text : tensor.strings()) out.Text(TensorField::kStrings, text);
  } else if (varints != nullptr && varints->dtype == tensor.dtype() &&
             varints->decoded.size() == tensor.bytes().size()) {
    out.Payload(TypedFieldOf(tensor.dtype()), varints->encoded);
  } else {
    out.Payload(TensorField::kRaw, tensor.bytes());
  }
}

}  // namespace foldc
