#include "driver/report/wording.h"

#include <algorithm>

#include "absl/functional/function_ref.h"
#include "absl/functional/overload.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "compiler/base/status.h"
#include "compiler/tensor/elements.h"
#include "utf8_validity.h"

namespace foldc::report {
namespace {

constexpr int64_t kPreviewedElements = 8;
constexpr size_t kPreviewedCharacters = 60;

std::string List(int64_t count, absl::FunctionRef<std::string(int64_t)> element) {
  std::vector<std::string> shown;
  shown.reserve(kPreviewedElements + 1);
  for (int64_t i = 0; i < std::min(count, kPreviewedElements); ++i) shown.push_back(element(i));
  if (count > kPreviewedElements) shown.emplace_back("...");
  return absl::StrCat("[", absl::StrJoin(shown, ", "), "]");
}

std::string StringText(std::string_view text) {
  return absl::StrCat("\"", Printable(text.substr(0, kPreviewedCharacters)),
                      text.size() > kPreviewedCharacters ? "\"..." : "\"");
}

std::string ElementText(const Tensor& tensor, int64_t index) {
  const DType type = tensor.dtype();
  if (type == DType::kString) return StringText(tensor.strings()[index]);
  if (type == DType::kBool) return ElementAsInt(tensor, index) != 0 ? "true" : "false";
  if (type == DType::kUint64) return absl::StrCat(tensor.at<uint64_t>(index));
  if (IsInteger(type)) return absl::StrCat(ElementAsInt(tensor, index));
  return IsFloat(type) ? absl::StrCat(ElementAsDouble(tensor, index)) : "?";
}

// C0, DEL, and C1 in its two-byte form: terminals act on them all.
size_t ControlBytesAt(std::string_view valid, size_t at) {
  const auto byte = static_cast<unsigned char>(valid[at]);
  if (byte == 0xc2) return static_cast<unsigned char>(valid[at + 1]) < 0xa0 ? 2 : 0;
  return absl::ascii_iscntrl(byte) ? 1 : 0;
}

void AppendEscaped(std::string_view bytes, std::string& out) {
  for (const char byte : bytes) absl::StrAppendFormat(&out, "\\x%02x", static_cast<uint8_t>(byte));
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::string_view valid = text.substr(0, utf8_range::SpanStructurallyValid(text));
    for (size_t at = 0; at < valid.size();) {
      const size_t control = ControlBytesAt(valid, at);
      AppendEscaped(valid.substr(at, control), out);
      if (control == 0) out += valid[at];
      at += std::max<size_t>(control, 1);
    }
    AppendEscaped(text.substr(valid.size(), 1), out);
    text.remove_prefix(std::min(valid.size() + 1, text.size()));
  }
  return out;
}

std::string PrintableLines(std::string_view text) {
  return absl::StrJoin(absl::StrSplit(text, '\n'), "\n",
                       [](std::string* out, std::string_view line) { *out += Printable(line); });
}

std::string ShellWord(std::string_view word) {
  const bool plain = std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-./:,=").find(c) != std::string_view::npos;
  });
  if (plain) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string Counted(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string Preview(const Tensor& tensor) {
  if (tensor.rank() == 0) return ElementText(tensor, 0);
  return List(tensor.count(), [&](int64_t i) { return ElementText(tensor, i); });
}

std::string AttributeText(const Attribute& attribute) {
  const auto numbers = [](const auto& list) {
    return List(std::ssize(list), [&](int64_t i) { return absl::StrCat(list[i]); });
  };
  const auto text = absl::Overload{
      [](int64_t number) { return absl::StrCat(number); },
      [](float number) { return absl::StrCat(number); },
      [](const std::string& string) { return StringText(string); },
      [](const Tensor& tensor) { return Preview(tensor); },
      [&](const Ints& list) { return numbers(list); },
      [&](const std::vector<float>& list) { return numbers(list); },
      [](const std::vector<std::string>& list) {
        return List(std::ssize(list), [&](int64_t i) { return StringText(list[i]); });
      },
      [](const OpaqueAttribute&) { return std::string("..."); },
  };
  return absl::StrCat(Printable(attribute.name), " = ", std::visit(text, attribute.content));
}

}  // namespace foldc::report
