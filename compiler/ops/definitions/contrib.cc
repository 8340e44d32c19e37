#include "compiler/ops/definitions/contrib.h"

#include <map>

#include "absl/strings/str_split.h"

namespace foldc {
namespace {

bool HasValue(const Attribute& attribute, std::string_view value) {
  if (const auto* number = std::get_if<int64_t>(&attribute.content)) {
    return absl::StrCat(*number) == value;
  }
  const auto* text = std::get_if<std::string>(&attribute.content);
  return text != nullptr && *text == value;
}

}  // namespace

absl::Status KnowsOnly(const Body& body, std::string_view attributes, int inputs, int outputs) {
  std::map<std::string_view, std::string_view> known;
  for (const std::string_view entry : absl::StrSplit(attributes, ' ', absl::SkipEmpty())) {
    known.insert(std::pair<std::string_view, std::string_view>(absl::StrSplit(entry, '=')));
  }
  for (const Attribute& attribute : body.attributes().list()) {
    const auto found = known.find(attribute.name);
    if (found == known.end()) {
      return Declined("foldc does not support its attribute ", Quoted(attribute.name));
    }
    if (!found->second.empty() && !HasValue(attribute, found->second)) {
      return Declined("foldc supports its attribute ", Quoted(attribute.name), " only as ",
                      found->second);
    }
  }
  const Node& node = body.node();
  for (int i = inputs; i < node.num_inputs(); ++i) {
    if (body.has(i)) FOLDC_RETURN_IF_ERROR(Lacks(body, i, node.input(i)->name()));
  }
  for (int i = outputs; i < node.num_outputs(); ++i) {
    if (node.output(i) == nullptr || !node.output(i)->is_used()) continue;
    return Declined("foldc does not support its output ", i, ", ", Quoted(node.output(i)->name()));
  }
  return absl::OkStatus();
}

absl::Status Lacks(const Body& body, int index, std::string_view name) {
  if (!body.has(index)) return absl::OkStatus();
  return Declined("foldc does not support its input ", index, ", ", Quoted(name));
}

absl::StatusOr<int64_t> CountAttribute(const Body& body, std::string_view name) {
  const int64_t count = body.attributes().Int(name, 0);
  if (count < 1 || count > INT32_MAX) {
    return Invalid("its attribute ", Quoted(name), " is missing, or not a count");
  }
  return count;
}

Term InOpset(int opset, Term result) {
  Node& node = *result.value()->producer();
  node.set_op({.type = node.op().type, .opset = opset});
  return result;
}

Term ScaledProduct(const QuantizedTerm& a, const QuantizedTerm& b) {
  const Term sums = a.codes.Apply("MatMulInteger", {b.codes, a.zero_point, b.zero_point});
  const Term scale = a.scale.As(DType::kFloat32) * b.scale.As(DType::kFloat32);
  return (sums.As(DType::kFloat32) * scale).Like(b.scale);
}

}  // namespace foldc
