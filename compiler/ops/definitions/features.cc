// Operators of ai.onnx.ml that prepare features.
#include <array>

#include "compiler/ops/definitions/other_domains.h"

namespace foldc {
namespace {

absl::Status ArrayFeatureExtractor(Body& body) {
  if (body.rank(0) < 1) return Invalid("its input is a scalar");
  // ONNX Runtime takes a vector for one row.
  const Term rows = body.rank(0) == 1 ? body.in(0).Unsqueeze(0) : body.in(0);
  return body.Return({rows.Take(body.in(1).Reshape({Count(body.shape_of(1))}), -1)});
}

absl::Status Binarizer(Body& body) {
  const Term x = body.dtype(0) == DType::kFloat64 ? body.in(0) : body.in(0).As(DType::kFloat32);
  return body.Return({Less(x.Number(body.attributes().Float("threshold", 0)), x).Like(body.in(0))});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"ai.onnx.ml.ArrayFeatureExtractor", 2, ArrayFeatureExtractor},
    {"ai.onnx.ml.Binarizer", 1, Binarizer},
});

}  // namespace

Definitions FeatureDefinitions() { return kDefinitions; }

}  // namespace foldc
