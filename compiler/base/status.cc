#include "compiler/base/status.h"

#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "compiler/base/remedy.h"

namespace foldc {
namespace {

constexpr std::string_view kRemedyKey = "foldc/remedy";
constexpr std::string_view kSubjectKey = "foldc/subject";

std::string Payload(const absl::Status& status, std::string_view key) {
  return std::string(status.GetPayload(key).value_or(absl::Cord()));
}

}  // namespace

absl::Status WithRemedy(absl::Status status, std::string_view remedy) {
  if (RemedyOf(status).empty()) status.SetPayload(kRemedyKey, absl::Cord(remedy));
  return status;
}

absl::Status WithoutRemedy(absl::Status status) {
  status.ErasePayload(kRemedyKey);
  return status;
}

absl::Status WithSubject(absl::Status status, std::string_view subject) {
  const std::string inner = Payload(status, kSubjectKey);
  const std::string subjects = absl::StrCat(subject, inner.empty() ? "" : ": ", inner);
  status.SetPayload(kSubjectKey, absl::Cord(subjects));
  return status;
}

std::string RemedyOf(const absl::Status& status) { return Payload(status, kRemedyKey); }

std::string FormatError(const absl::Status& status) {
  std::string text = Payload(status, kSubjectKey);
  absl::StrAppend(&text, text.empty() ? "" : "\n  cause:  ", status.message());
  if (const std::string remedy = RemedyOf(status); !remedy.empty()) {
    absl::StrAppend(&text, "\n  remedy: ", remedy);
  }
  return text;
}

std::string Quoted(std::string_view text) {
  return absl::StrCat("\"", absl::Utf8SafeCHexEscape(text), "\"");
}

}  // namespace foldc
