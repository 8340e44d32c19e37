// How foldc reports failure. An *invalid* status means that the model or the request is wrong; a
// *declined* one that it is fine, but foldc leaves it alone or cannot do it.
#ifndef FOLDC_COMPILER_BASE_STATUS_H_
#define FOLDC_COMPILER_BASE_STATUS_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace foldc {

template <typename... Parts>
absl::Status Invalid(const Parts&... cause) {
  return absl::InvalidArgumentError(absl::StrCat(cause...));
}

template <typename... Parts>
absl::Status Declined(const Parts&... cause) {
  return absl::UnimplementedError(absl::StrCat(cause...));
}

inline bool IsDeclined(const absl::Status& status) { return absl::IsUnimplemented(status); }

// Adds what the user can do about `status`. An earlier, more specific remedy stays.
absl::Status WithRemedy(absl::Status status, std::string_view remedy);

// Puts `subject` (a file, a node) in front of the subjects that `status` already has.
absl::Status WithSubject(absl::Status status, std::string_view subject);

std::string RemedyOf(const absl::Status& status);

// "SUBJECT\n  cause:  ...\n  remedy: ...", leaving out the parts that are missing.
std::string FormatError(const absl::Status& status);

// A model's own text in double quotes, safe to print on one line.
std::string Quoted(std::string_view text);

}  // namespace foldc

#define FOLDC_RETURN_IF_ERROR(...)                                       \
  do {                                                                   \
    if (absl::Status foldc_status = (__VA_ARGS__); !foldc_status.ok()) { \
      return foldc_status;                                               \
    }                                                                    \
  } while (false)

#define FOLDC_PASTE_INNER(a, b) a##b
#define FOLDC_PASTE(a, b) FOLDC_PASTE_INNER(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define FOLDC_ASSIGN_OR_RETURN_INNER(result, target, ...) \
  auto result = (__VA_ARGS__);                            \
  if (!result.ok()) return std::move(result).status();    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define FOLDC_ASSIGN_OR_RETURN(target, ...) \
  FOLDC_ASSIGN_OR_RETURN_INNER(FOLDC_PASTE(foldc_result, __LINE__), target, __VA_ARGS__)

#endif  // FOLDC_COMPILER_BASE_STATUS_H_
