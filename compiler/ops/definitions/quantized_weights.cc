// ONNX Runtime's operators with float inputs and integer weights. The weights go through a
// DequantizeLinear, which folding leaves, so they stay as small as they are in the file.
#include <array>

#include "compiler/ops/definitions/contrib.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

// The first whose DequantizeLinear takes 2-bit integers.
constexpr int kDequantizeOpset = 25;

Term Dequantize(Term codes, Term scale, Term zero_point, Attributes attributes = {}) {
  return InOpset(kDequantizeOpset,
                 codes.Apply("DequantizeLinear", {scale, zero_point}, std::move(attributes)));
}

Term AsFloats(Term codes, Term zero_point = {}) {
  return Dequantize(codes, codes.Constant(MakeScalar(DType::kFloat32, 1)), zero_point);
}

// Unsigned codes, low bits first in each byte, with a scale for each block of a row.
struct Blocks {
  DType type() const {
    return bits == 8 ? DType::kUint8 : bits == 4 ? DType::kUint4 : DType::kUint2;
  }
  int64_t per_row() const { return CeilDiv(length, size); }

  int64_t bits = 0;
  int64_t size = 0;
  int64_t rows = 0;
  int64_t length = 0;
};

absl::Status CheckBits(int64_t bits) {
  if (bits == 2 || bits == 4 || bits == 8) return absl::OkStatus();
  return Declined("foldc supports its attribute \"bits\" only as 2, 4 or 8");
}

// The bytes of input `index` as a matrix of codes, whose rows hold at least `least` each.
absl::StatusOr<Term> CodesOf(const Body& body, int index, const Blocks& blocks, int64_t least,
                             int64_t& columns) {
  FOLDC_ASSIGN_OR_RETURN(const Shape shape, body.KnownShape(index));
  const int64_t per_byte = 8 / blocks.bits;
  columns = Count(shape) / blocks.rows * per_byte;
  if (body.dtype(index) != DType::kUint8 || Count(shape) % blocks.rows != 0 || columns < least) {
    return Invalid("its input ", index, " is ", body.dtype(index), ShapeText(shape),
                   ", not the bytes of ", blocks.rows, " rows of ", least, " codes");
  }
  if (const Tensor* bytes = body.tensor(index)) {
    return body.Constant(Tensor(blocks.type(), {blocks.rows, columns}, bytes->bytes()));
  }
  std::vector<uint8_t> shifts;
  for (int64_t shift = 0; shift < 8; shift += blocks.bits) shifts.push_back(shift);
  const Term shifted =
      body.in(index)
          .Reshape({Count(shape), 1})
          .Apply("BitShift", {body.Constant(Tensor::Of<uint8_t>({per_byte}, shifts))},
                 {{"direction", std::string("RIGHT")}});
  return shifted.Apply("BitwiseAnd", {shifted.Number((1 << blocks.bits) - 1)})
      .Reshape({blocks.rows, columns});
}

// [rows, length] in the type of the scales. The zero points, if any, follow the scales.
absl::StatusOr<Term> DequantizedRows(const Body& body, int data, int scales, const Blocks& blocks) {
  const int zeros = scales + 1;
  const Dims each_block = {blocks.rows, blocks.per_row(), 1};
  int64_t columns = 0;
  FOLDC_ASSIGN_OR_RETURN(const Term codes, CodesOf(body, data, blocks, blocks.length, columns));
  const int64_t padded = blocks.per_row() * blocks.size;
  Term middle;
  if (!body.has(zeros)) {
    const DType type = body.tensor(data) == nullptr ? DType::kUint8 : blocks.type();
    middle = body.Constant(MakeScalar(type, 1 << (blocks.bits - 1)));
  }
  Term values = AsFloats(codes, middle);
  if (columns != padded) values = values.Apply("Pad", {values.List({0, 0, 0, padded - columns})});
  values = values.Reshape({blocks.rows, blocks.per_row(), blocks.size});
  if (body.has(zeros) && IsFloat(body.dtype(zeros))) {
    values = values - body.in(zeros).Reshape(each_block).As(DType::kFloat32);
  } else if (body.has(zeros)) {
    FOLDC_ASSIGN_OR_RETURN(const Term points,
                           CodesOf(body, zeros, blocks, blocks.per_row(), columns));
    values = values - AsFloats(points).Slice(1, 0, blocks.per_row()).Reshape(each_block);
  }
  values = values.Like(body.in(scales)) * body.in(scales).Reshape(each_block);
  return values.Reshape({blocks.rows, padded}).Slice(1, 0, blocks.length);
}

// `accuracy_level` allows a runtime to round the input; foldc does not.
absl::Status MatMulNBits(Body& body) {
  FOLDC_RETURN_IF_ERROR(
      KnowsOnly(body, "K N accuracy_level bits block_size weight_prepacked=0", 6));
  FOLDC_RETURN_IF_ERROR(Lacks(body, 4, "g_idx"));
  Blocks blocks{.bits = body.attributes().Int("bits", 4)};
  FOLDC_RETURN_IF_ERROR(CheckBits(blocks.bits));
  FOLDC_ASSIGN_OR_RETURN(blocks.size, CountAttribute(body, "block_size"));
  FOLDC_ASSIGN_OR_RETURN(blocks.rows, CountAttribute(body, "N"));
  FOLDC_ASSIGN_OR_RETURN(blocks.length, CountAttribute(body, "K"));
  FOLDC_ASSIGN_OR_RETURN(const Term weights, DequantizedRows(body, 1, 2, blocks));
  return body.Return({body.in(0).Apply("MatMul", {weights.Transpose({1, 0})}) + body.in(5)});
}

absl::StatusOr<Term> DequantizedTable(const Body& body, int64_t axis, int64_t block_size) {
  if (body.dtype(0) != DType::kUint8) {
    return Dequantize(body.in(0), body.in(2), body.in(3),
                      {{"axis", axis}, {"block_size", block_size}});
  }
  FOLDC_ASSIGN_OR_RETURN(Shape shape, body.KnownShape(0));
  if (axis + 1 != std::ssize(shape)) return Invalid("bytes are quantised along their last axis");
  if (Count(shape) == 0) return Declined("its table is empty");
  Blocks blocks{.bits = body.attributes().Int("bits", 4),
                .size = block_size,
                .rows = Count(shape) / shape.back()};
  FOLDC_RETURN_IF_ERROR(CheckBits(blocks.bits));
  blocks.length = shape.back() *= 8 / blocks.bits;
  FOLDC_ASSIGN_OR_RETURN(const Term rows, DequantizedRows(body, 0, 2, blocks));
  return rows.Reshape(DimsOf(shape));
}

absl::Status GatherBlockQuantized(Body& body) {
  FOLDC_RETURN_IF_ERROR(KnowsOnly(body, "bits block_size gather_axis quantize_axis", 4));
  const Attributes& attributes = body.attributes();
  FOLDC_ASSIGN_OR_RETURN(const int axis,
                         NormalizeAxis(attributes.Int("quantize_axis", 1), body.rank(0)));
  const int64_t block_size = attributes.Int("block_size", 128);
  if (block_size < 1 || block_size > INT32_MAX) return Invalid("its block_size is ", block_size);
  FOLDC_ASSIGN_OR_RETURN(const Term table, DequantizedTable(body, axis, block_size));
  return body.Return(
      {table.Apply("Gather", {body.in(1)}, {{"axis", attributes.Int("gather_axis", 0)}})});
}

QuantizedTerm DynamicallyQuantized(Term x) {
  Node& node = AddBodyNode("DynamicQuantizeLinear", {x}, {});
  const auto output = [&](const char* name) { return Term(node.AddOutput(name), x.body()); };
  return {output("codes"), output("scale"), output("zero_point")};
}

absl::Status DynamicQuantizeMatMul(Body& body) {
  FOLDC_RETURN_IF_ERROR(KnowsOnly(body, "", 5));
  return body.Return(
      {ScaledProduct(DynamicallyQuantized(body.in(0)), {body.in(1), body.in(2), body.in(3)}) +
       body.in(4)});
}

absl::Status MatMulIntegerToFloat(Body& body) {
  FOLDC_RETURN_IF_ERROR(KnowsOnly(body, "", 7));
  return body.Return(
      {ScaledProduct({body.in(0), body.in(2), body.in(4)}, {body.in(1), body.in(3), body.in(5)}) +
       body.in(6)});
}

// ONNX Runtime also rounds the hidden state to 8 bits at each step; foldc leaves it exact.
absl::Status DynamicQuantizeLstm(Body& body) {
  constexpr int kScalesOfW = 8;
  constexpr int kScalesOfR = 10;
  FOLDC_RETURN_IF_ERROR(KnowsOnly(
      body, "activation_alpha activation_beta activations clip direction hidden_size input_forget",
      kScalesOfR + 2, 3));
  for (int i = kScalesOfW; i < kScalesOfR + 2; ++i)
    FOLDC_RETURN_IF_ERROR(body.KnownRank(i).status());
  if (body.rank(1) != 3 || body.rank(2) != 3) return Invalid("its weights do not have rank 3");
  const auto weights = [&](int index, int scales) {
    const auto along_columns = [&](int parameter) {
      return body.in(parameter).As(DType::kFloat32).Reshape({body.dim(index, 0), 1, -1});
    };
    return ((AsFloats(body.in(index)) - along_columns(scales + 1)) * along_columns(scales))
        .Transpose({0, 2, 1});
  };
  const QuantizedTerm x = DynamicallyQuantized(body.in(0));
  Terms inputs = {Dequantize(x.codes, x.scale, x.zero_point), weights(1, kScalesOfW),
                  weights(2, kScalesOfR)};
  for (int i = 3; i < kScalesOfW; ++i) inputs.push_back(body.in(i));
  Node& lstm = AddBodyNode("LSTM", inputs, body.attributes());
  Terms outputs;
  for (const char* name : {"y", "hidden", "cell"}) outputs.emplace_back(lstm.AddOutput(name), body);
  return body.Return(outputs);
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"com.microsoft.DynamicQuantizeLSTM", 3, DynamicQuantizeLstm},
    {"com.microsoft.DynamicQuantizeMatMul", 3, DynamicQuantizeMatMul},
    {"com.microsoft.GatherBlockQuantized", 3, GatherBlockQuantized},
    {"com.microsoft.MatMulIntegerToFloat", 4, MatMulIntegerToFloat},
    {"com.microsoft.MatMulNBits", 3, MatMulNBits},
});

}  // namespace

Definitions QuantizedWeightDefinitions() { return kDefinitions; }

}  // namespace foldc
