#include "compiler/onnx/type_proto.h"

#include <algorithm>

#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/onnx/fields.h"

namespace foldc {
namespace {

class TypeReader {
 public:
  absl::StatusOr<Type> Read(std::string_view proto, int depth = 0) {
    if (depth > kMaxNesting) return Declined("its type nests deeper than ", kMaxNesting, " levels");
    Type type;
    WireReader reader(proto);
    while (reader.Next()) {
      const int field = reader.number();
      if (field == TypeField::kTensor) {
        FOLDC_ASSIGN_OR_RETURN(type, ReadTensor(reader.Text()));
      } else if (field == TypeField::kSequence || field == TypeField::kOptional) {
        FOLDC_ASSIGN_OR_RETURN(Type content,
                               Read(TextField(reader.Text(), TypeField::kElement), depth + 1));
        type = {
            .kind = field == TypeField::kSequence ? Type::Kind::kSequence : Type::Kind::kOptional,
            .content = std::make_shared<const Type>(std::move(content))};
      } else if (field == TypeField::kDenotation) {
        has_denotation_ = true;
      } else {
        type = {.kind = Type::Kind::kOther, .other = std::string(proto)};
      }
    }
    FOLDC_RETURN_IF_ERROR(reader.status());
    return type;
  }

  bool has_denotation() const { return has_denotation_; }

 private:
  absl::StatusOr<Type> ReadTensor(std::string_view proto) {
    Type type = Type::OfTensor(DType::kUndefined);
    WireReader reader(proto);
    while (reader.Next()) {
      if (reader.number() == TypeField::kShape) {
        FOLDC_ASSIGN_OR_RETURN(type.dims, ReadShape(reader.Text()));
      } else if (reader.number() == TypeField::kElement && reader.Integer() != 0) {
        const std::optional<DType> dtype = DTypeFromOnnx(reader.Integer());
        if (!dtype) return Invalid("its element type, ", reader.Integer(), ", is unknown to foldc");
        type.dtype = *dtype;
      }
    }
    FOLDC_RETURN_IF_ERROR(reader.status());
    return type;
  }

  absl::StatusOr<Dims> ReadShape(std::string_view proto) {
    Dims dims;
    Shape numbers;
    WireReader reader(proto);
    while (reader.Next()) {
      if (reader.number() != ShapeField::kDim) continue;
      if (dims.size() == kMaxRank) return Declined("its rank is above the limit of ", kMaxRank);
      dims.push_back(ReadDim(reader.Text()));
      if (dims.back().is_number()) numbers.push_back(dims.back().number());
    }
    FOLDC_RETURN_IF_ERROR(reader.status());
    // No tensor is that large, so the numbers stand for any size.
    if (!CheckedCount(numbers)) {
      std::ranges::replace_if(
          dims, [](const Dim& dim) { return dim.number() >= INT32_MAX; }, Dim());
      std::ranges::replace_if(numbers, [](int64_t size) { return size >= INT32_MAX; }, 1);
    }
    if (!CheckedCount(numbers)) return Invalid("its shape ", ShapeText(numbers), " is too large");
    return dims;
  }

  Dim ReadDim(std::string_view proto) {
    Dim dim;
    for (WireReader reader(proto); reader.Next();) {
      const int field = reader.number();
      if (field == ShapeField::kDimValue && reader.Integer() >= 0) dim = reader.Integer();
      if (field == ShapeField::kDimName && !reader.Text().empty()) dim = Dim::Named(reader.Text());
      has_denotation_ |= field == ShapeField::kDimDenotation;
    }
    return dim;
  }

  bool has_denotation_ = false;
};

void WriteShape(const Dims& dims, WireWriter& out) {
  for (const Dim& dim : dims) {
    const size_t opened = out.Open(ShapeField::kDim);
    if (dim.is_number()) out.Integer(ShapeField::kDimValue, dim.number());
    if (!dim.name().empty()) out.Text(ShapeField::kDimName, dim.name());
    out.Close(opened);
  }
}

}  // namespace

absl::StatusOr<Type> ReadTypeProto(std::string_view proto) { return TypeReader().Read(proto); }

void WriteTypeProto(const Type& type, WireWriter& out) {
  if (type.is_tensor()) {
    const size_t tensor = out.Open(TypeField::kTensor);
    out.Integer(TypeField::kElement, static_cast<int>(type.dtype));
    if (type.dims) {
      const size_t shape = out.Open(TypeField::kShape);
      WriteShape(*type.dims, out);
      out.Close(shape);
    }
    out.Close(tensor);
  } else if (type.content != nullptr) {
    const size_t container =
        out.Open(type.kind == Type::Kind::kSequence ? TypeField::kSequence : TypeField::kOptional);
    const size_t element = out.Open(TypeField::kElement);
    WriteTypeProto(*type.content, out);
    out.Close(element);
    out.Close(container);
  } else {
    out.Fields(type.other);
  }
}

absl::StatusOr<Port> ReadValueInfo(std::string_view proto) {
  Port port;
  WireReader reader(proto);
  while (reader.Next()) {
    if (reader.number() == ValueInfoField::kName) {
      port.name = reader.Text();
    } else if (reader.number() == ValueInfoField::kType) {
      TypeReader type_reader;
      absl::StatusOr<Type> type = type_reader.Read(reader.Text());
      if (!type.ok()) return WithSubject(type.status(), "value " + Quoted(port.name));
      port.declared = *std::move(type);
      // A Type has no place for denotations, so the field stays for as long as it is right.
      if (type_reader.has_denotation()) port.passthrough += reader.field();
    } else {
      port.passthrough += reader.field();
    }
  }
  FOLDC_RETURN_IF_ERROR(reader.status());
  return port;
}

void WriteValueInfo(std::string_view name, const Type& type, std::string_view passthrough,
                    WireWriter& out) {
  out.Text(ValueInfoField::kName, name);
  const std::string_view original = TextField(passthrough, ValueInfoField::kType);
  if (!original.empty() && ReadTypeProto(original).value_or(Type()).ToString() == type.ToString()) {
    out.Text(ValueInfoField::kType, original);
  } else if (type.kind != Type::Kind::kUnknown) {
    const size_t opened = out.Open(ValueInfoField::kType);
    WriteTypeProto(type, out);
    out.Close(opened);
  }
  for (WireReader reader(passthrough); reader.Next();) {
    const int field = reader.number();
    if (field != ValueInfoField::kName && field != ValueInfoField::kType)
      out.Fields(reader.field());
  }
}

}  // namespace foldc
