#include "compiler/ir/type.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace foldc {

bool Type::SurelySameShape(const Type& other_type) const {
  return dims && other_type.dims && std::ranges::equal(*dims, *other_type.dims, &Dim::SurelyEquals);
}

std::string Type::ToString() const {
  const auto append_dim = [](std::string* text, const Dim& size) { *text += size.ToString(); };
  switch (kind) {
    case Kind::kTensor:
      return absl::StrCat(dtype, "[", dims ? absl::StrJoin(*dims, ",", append_dim) : "...", "]");
    case Kind::kSequence:
    case Kind::kOptional:
      return absl::StrCat(kind == Kind::kSequence ? "seq(" : "optional(",
                          content ? content->ToString() : "?", ")");
    case Kind::kOther:
      return "other";
    case Kind::kUnknown:
      break;
  }
  return "?";
}

}  // namespace foldc
