#include "codegen/emit/port_fields.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/emit/cpp_text.h"
#include "compiler/tensor/dtype.h"
#include "compiler/tensor/shape.h"
#include "runtime/plan/shapes.h"

namespace foldc {
namespace {

using runtime::PortSide;

std::string ElementType(DType type) {
  if (type == DType::kFloat32) return "float";
  if (type == DType::kFloat64) return "double";
  const int bits = std::clamp(BitsOf(type), 8, 64);
  return absl::StrCat(IsSignedInteger(type) && BitsOf(type) >= 8 ? "int" : "uint", bits, "_t");
}

std::string PortComment(const runtime::Plan& plan, size_t index) {
  const runtime::Port& port = PortAt(plan.signatures[0], index);
  const auto shape = [&](std::string* out, const runtime::Signature& signature) {
    const std::string literal = StringLiteral(DimsText(PortAt(signature, index)));
    *out += literal.substr(1, literal.size() - 2);
  };
  return absl::StrCat("  // ", StringLiteral(port.name), " ", static_cast<DType>(port.dtype),
                      absl::StrJoin(plan.signatures, " or ", shape));
}

std::string HostType(const runtime::Port& port, bool is_input, bool is_free) {
  const std::string element = ElementType(static_cast<DType>(port.dtype));
  if (is_free) return absl::StrCat(is_input ? "View<" : "Tensor<", element, is_input ? ">" : ">*");
  return absl::StrCat("Span<", is_input ? "const " : "", element, ">");
}

void AddSideFields(const runtime::Plan& plan, PortSide side, TemplateFields& fields) {
  const bool is_input = side == PortSide::kInputs;
  const std::string_view kind = is_input ? "input" : "output";
  const std::vector<size_t> ports = CallerPorts(plan, side);
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const size_t port : ports) names.push_back(PortAt(plan.signatures[0], port).name);
  names = UniqueIdentifiers(names, kind);
  std::string spans;
  std::string buffers;
  std::string shapes;
  std::string dims;
  std::string list;
  for (size_t i = 0; i < ports.size(); ++i) {
    const bool is_free = IsFreeAnywhere(plan, ports[i]);
    absl::StrAppend(&spans, "  ", HostType(PortAt(plan.signatures[0], ports[i]), is_input, is_free),
                    " ", names[i], "{};", PortComment(plan, ports[i]), "\n");
    absl::StrAppend(&buffers, is_input && is_free ? "  DeviceView " : "  cl_mem ", names[i],
                    "{};\n");
    absl::StrAppend(&shapes, "    Shape ", names[i], ";\n");
    absl::StrAppend(&dims, "  Dims ", names[i], "{};\n");
    absl::StrAppend(&list, i == 0 ? "" : ", ", kind, "s.", names[i]);
  }
  const std::string prefix = "@" + absl::AsciiStrToUpper(kind);
  fields.insert(fields.end(),
                {{prefix + "_SPANS@", spans},
                 {prefix + "_BUFFERS@", buffers},
                 {prefix + "_SHAPES@", shapes},
                 {prefix + "_DIMS@", dims},
                 {prefix + "_LIST@", list},
                 {prefix + "_NAMES@", absl::StrCat(" ", absl::StrJoin(names, ", "), " ")},
                 {prefix + "_COUNT@", absl::StrCat(ports.size())}});
}

void AddShapeFields(const runtime::Plan& plan, TemplateFields& fields) {
  size_t max_rank = 1;
  std::string sets;
  for (const runtime::Signature& signature : plan.signatures) {
    const auto shape = [&](std::string* out, size_t index) {
      const runtime::Port& port = PortAt(signature, index);
      max_rank = std::max(max_rank, port.shape.size());
      absl::StrAppend(out, "{", port.shape.size(), ", {", absl::StrJoin(port.shape, ", "), "}, ",
                      IsFree(port) ? 0 : Count(port.shape), ", ", port.bytes, "}");
    };
    absl::StrAppend(
        &sets, "    {{", absl::StrJoin(CallerPorts(plan, PortSide::kInputs), ",\n      ", shape),
        "},\n     {", absl::StrJoin(CallerPorts(plan, PortSide::kOutputs), ",\n      ", shape),
        "}},\n");
  }
  fields.insert(fields.end(), {{"@SHAPE_SETS@", sets},
                               {"@SHAPE_SET_COUNT@", absl::StrCat(plan.signatures.size())},
                               {"@MAX_RANK@", absl::StrCat(max_rank)}});
}

}  // namespace

void AddPortFields(const runtime::Plan& plan, TemplateFields& fields) {
  AddSideFields(plan, PortSide::kInputs, fields);
  AddSideFields(plan, PortSide::kOutputs, fields);
  AddShapeFields(plan, fields);
}

}  // namespace foldc
