// Fourier transforms as products with a constant matrix.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "compiler/ops/definitions/body.h"
#include "compiler/ops/movement.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

struct Transform {
  // A one-sided inverse takes half a spectrum and gives a real signal.
  int64_t outputs() const { return one_sided && !inverse ? (length / 2) + 1 : length; }
  int64_t output_parts() const { return one_sided && inverse ? 1 : 2; }

  int64_t length = 0;
  int64_t inputs = 0;  // More than `length` are cut off, and fewer are padded with zeros.
  int64_t input_parts = 1;
  bool inverse = false;
  bool one_sided = false;
};

// What input `j` is multiplied by, beyond its rotation.
double InputWeight(const Transform& transform, int64_t j) {
  if (j >= transform.length) return 0;
  if (!transform.inverse) return 1;
  const double scale = 1 / static_cast<double>(transform.length);
  if (!transform.one_sided || j == 0 || 2 * j == transform.length) return scale;
  return 2 * j < transform.length ? 2 * scale : 0;
}

// From [..., inputs, input_parts] to [..., outputs, output_parts], where `rows` is the "...".
absl::StatusOr<Term> Transformed(const Body& body, Term signal, Dims rows,
                                 const Transform& transform) {
  if (transform.length < 1 || transform.input_parts < 1 || transform.input_parts > 2 ||
      !IsFloat(body.dtype(0))) {
    return Invalid("it needs a positive length, and real or complex floats");
  }
  const std::optional<int64_t> count = CheckedCount(
      {transform.inputs, transform.input_parts, transform.outputs(), transform.output_parts()});
  if (!count || *count > kMaxTableElements || transform.length > kMaxTableElements) {
    return Declined("a transform of length ", transform.length, " is too long");
  }
  std::vector<double> matrix;
  const double turn =
      (transform.inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(transform.length);
  for (int64_t row = 0; row < transform.inputs * transform.input_parts; ++row) {
    const int64_t j = row / transform.input_parts;
    const bool imaginary = row % transform.input_parts == 1;
    const double weight = InputWeight(transform, j);
    for (int64_t k = 0; k < transform.outputs(); ++k) {
      const double angle = turn * static_cast<double>(j * k % transform.length);
      matrix.push_back(weight * (imaginary ? -std::sin(angle) : std::cos(angle)));
      if (transform.output_parts() == 2)
        matrix.push_back(weight * (imaginary ? std::cos(angle) : std::sin(angle)));
    }
  }
  const Shape shape = {transform.inputs * transform.input_parts,
                       transform.outputs() * transform.output_parts()};
  const DType type = body.dtype(0) == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  const Term product = signal.As(type)
                           .Reshape({Count(rows), shape[0]})
                           .Apply("MatMul", {body.Constant(TensorOfDoubles(type, shape, matrix))});
  rows.insert(rows.end(), {transform.outputs(), transform.output_parts()});
  return product.Reshape(rows).Like(signal);
}

absl::Status Dft(Body& body) {
  const Dims shape = body.shape_of(0);
  const int64_t fallback = body.opset() < 20 ? body.attributes().Int("axis", 1) : -2;
  FOLDC_ASSIGN_OR_RETURN(const int64_t stated, body.has(2) ? body.KnownInt(2) : fallback);
  FOLDC_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(stated, body.rank(0)));
  if (axis == body.rank(0) - 1) return Invalid("its axis is that of the real and imaginary parts");
  if (!AreNumbers({shape[axis], shape.back()})) return body.KnownShape(0).status();
  Transform transform{.inputs = shape[axis].Fixed(),
                      .input_parts = shape.back().Fixed(),
                      .inverse = body.attributes().Int("inverse", 0) != 0,
                      .one_sided = body.attributes().Int("onesided", 0) != 0};
  const int64_t natural =
      transform.inverse && transform.one_sided ? 2 * (transform.inputs - 1) : transform.inputs;
  FOLDC_ASSIGN_OR_RETURN(transform.length, body.has(1) ? body.KnownInt(1) : natural);
  Ints there = AllAxes(body.rank(0));
  Ints back = there;
  std::rotate(there.begin() + axis, there.begin() + axis + 1, there.end() - 1);
  std::rotate(back.begin() + axis, back.end() - 2, back.end() - 1);
  const Dims rows = Permuted(shape, IntSpan(there).first(there.size() - 2));
  FOLDC_ASSIGN_OR_RETURN(const Term result,
                         Transformed(body, body.in(0).Transpose(there), rows, transform));
  return body.Return({result.Transpose(back)});
}

absl::Status Stft(Body& body) {
  Dims shape = body.shape_of(0);
  if (shape.size() == 2) shape.emplace_back(1);  // ONNX Runtime takes a real signal so too.
  if (!shape.empty() && shape.back().is_symbolic()) return body.KnownShape(0).status();
  if (body.has(2)) FOLDC_RETURN_IF_ERROR(body.KnownShape(2).status());
  FOLDC_ASSIGN_OR_RETURN(const int64_t step, body.KnownInt(1));
  FOLDC_ASSIGN_OR_RETURN(const int64_t length,
                         body.has(3) ? body.KnownInt(3) : body.dim(2, 0).number());
  if (shape.size() != 3 || step < 1 || length < 1 || IsNegative(shape[1] - length)) {
    return Invalid("frames of ", length, " in steps of ", step, " do not fit signal ",
                   ShapeText(shape));
  }
  const Dim count = Dim::Max((shape[1] - length).FloorDividedBy(step) + 1, 0);
  const Term positions = (body.Iota({count, 1}) * static_cast<double>(step)) + body.Iota({length});
  Term frames = body.in(0).Reshape(shape).Take(positions, 1);
  if (body.has(2)) frames = frames * body.in(2).Reshape({length, 1});
  const Transform transform{.length = length,
                            .inputs = length,
                            .input_parts = shape[2].Fixed(),
                            .one_sided = body.attributes().Int("onesided", 1) != 0};
  FOLDC_ASSIGN_OR_RETURN(const Term result,
                         Transformed(body, frames, {shape[0], count}, transform));
  return body.Return({result});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"DFT", 1, Dft},
    {"STFT", 2, Stft},
});

}  // namespace

Definitions SpectralDefinitions() { return kDefinitions; }

}  // namespace foldc
