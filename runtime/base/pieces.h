// Long strings in a runner's source, where MSVC takes no literal beyond 16,380 bytes.
#ifndef FOLDC_RUNTIME_BASE_PIECES_H_
#define FOLDC_RUNTIME_BASE_PIECES_H_

#include <string>
#include <string_view>
#include <vector>

namespace foldc::runtime {

// A string is any number of pieces of this size, and then a shorter one.
inline constexpr size_t kLiteralPieceBytes = 16000;

inline std::vector<std::string> JoinPieces(const std::string_view* pieces, size_t count) {
  std::vector<std::string> strings;
  for (size_t index = 0; index < count; ++index) {
    if (index == 0 || pieces[index - 1].size() < kLiteralPieceBytes) strings.emplace_back();
    strings.back() += pieces[index];
  }
  return strings;
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_BASE_PIECES_H_
