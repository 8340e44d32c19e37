#include "compiler/io/subnormals.h"

#include <charconv>
#include <cmath>
#include <limits>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace foldc {
namespace {

constexpr float kFirstStandIn = 0x1p100F;

struct Literal {
  size_t begin;
  size_t end;
  double value;
};

bool IsInName(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

// Where the string, comment or name that starts at `at` ends; else the next position.
size_t Skip(std::string_view text, size_t at) {
  const char first = text[at++];
  if (first == '#') return std::min(text.find('\n', at), text.size());
  if (first == '"') {
    while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
    return at + 1;
  }
  while (IsInName(first) && at < text.size() && IsInName(text[at])) ++at;
  return at;
}

}  // namespace

Subnormals::Subnormals(std::string_view original) {
  std::vector<Literal> tiny;
  absl::flat_hash_set<float> taken;
  for (size_t at = 0; at < original.size();) {
    double value = 0;
    size_t end = at;
    if (absl::ascii_isdigit(original[at]) || original[at] == '-') {
      end = std::from_chars(original.data() + at, original.data() + original.size(), value).ptr -
            original.data();
    }
    if (value != 0 && std::abs(value) < std::numeric_limits<float>::min()) {
      tiny.push_back({at, end, value});
    } else if (value >= kFirstStandIn / 2 && value <= std::numeric_limits<float>::max()) {
      taken.insert(static_cast<float>(value));
    }
    at = end > at ? end : Skip(original, at);
  }
  float stand_in = kFirstStandIn;
  size_t done = 0;
  for (const Literal& literal : tiny) {
    while (!taken.insert(stand_in).second) stand_in = std::nextafter(stand_in, INFINITY);
    by_stand_in_[stand_in] = literal.value;
    absl::StrAppendFormat(&text_, "%s%.17e", original.substr(done, literal.begin - done), stand_in);
    done = literal.end;
  }
  text_ += original.substr(done);
}

}  // namespace foldc
