#include "codegen/emit/cpp_text.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace foldc {
namespace {

// Keywords, macros of C libraries and compilers, and names that generated code needs.
constexpr std::string_view kReservedWords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue contract_assert decltype default delete do double dynamic_cast else enum"
    " explicit export extern false float for friend goto if inline int long mutable namespace new"
    " noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert"
    " static_cast struct switch template this thread_local throw true try typedef typeid typename"
    " typeof union unsigned using virtual void volatile wchar_t while xor xor_eq"
    " assert complex errno far i386 interface linux major math_errhandling minor mips near"
    " sched_priority small st_atime st_ctime st_mtime stderr stdin stdout sun unix"
    " cl_command_queue cl_context cl_event cl_mem foldc int64_t internal size_t std uint64_t ";

// On the include path, NAME.h would hide the system's header of that name.
constexpr std::string_view kReservedStems =
    " alloca assert complex ctype dirent dlfcn elf endian errno error fcntl features fenv float"
    " glob inttypes limits link locale main malloc math memory poll pthread regex sched search"
    " semaphore setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings threads time"
    " unistd values wait wchar wctype ";

bool IsListed(std::string_view list, std::string_view word) {
  return absl::StrContains(list, absl::StrCat(" ", word, " "));
}

// Each run of other characters becomes one underscore; those at the ends go.
std::string Sanitised(std::string_view name, std::string_view also_kept) {
  constexpr size_t kLongest = 100;
  std::string result;
  for (const char c : name) {
    if (absl::ascii_isalnum(c) || (!result.empty() && absl::StrContains(also_kept, c))) {
      result += c;
    } else if (!result.empty() && result.back() != '_') {
      result += '_';
    }
  }
  result.resize(std::min(result.size(), kLongest));
  return result.substr(0, result.find_last_not_of('_') + 1);
}

// A question mark could start a trigraph, and an asterisk end a comment around the literal.
void AppendEscaped(std::string_view bytes, std::string& text) {
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    if (absl::ascii_isprint(byte) && byte != '"' && byte != '\\' && byte != '?' && byte != '*') {
      text += static_cast<char>(byte);
      continue;
    }
    const bool digit_follows = i + 1 < bytes.size() && absl::ascii_isdigit(bytes[i + 1]);
    text += '\\';
    for (const int shift : {6, 3}) {
      if (digit_follows || byte >> shift != 0) text += static_cast<char>('0' + (byte >> shift & 7));
    }
    text += static_cast<char>('0' + (byte & 7));
  }
}

}  // namespace

std::string StringLiteral(std::string_view bytes) {
  std::string text = "\"";
  AppendEscaped(bytes, text);
  return text + '"';
}

std::string LongLiteral(std::string_view bytes) {
  constexpr size_t kBytesPerLine = 256;
  const auto is_plain = [](char c) { return absl::ascii_isprint(c) || c == '\n'; };
  if (absl::StrContains(bytes, '\n') && std::ranges::all_of(bytes, is_plain) &&
      !absl::StrContains(bytes, ")cl\"") && !absl::StrContains(bytes, "??")) {
    return absl::StrCat("R\"cl(", bytes, ")cl\"");
  }
  std::string text = "\"";
  for (size_t at = 0; at < bytes.size(); at += kBytesPerLine) {
    if (at > 0) text += "\"\n\"";
    AppendEscaped(bytes.substr(at, kBytesPerLine), text);
  }
  text += '"';
  return text;
}

std::string Identifier(std::string_view name, std::string_view fallback) {
  std::string word = absl::AsciiStrToLower(Sanitised(name, ""));
  if (word.empty()) return std::string(fallback);
  if (absl::ascii_isdigit(word[0]) || IsListed(kReservedWords, word)) {
    return absl::StrCat(fallback, "_", word);
  }
  return word;
}

std::vector<std::string> UniqueIdentifiers(absl::Span<const std::string> names,
                                           std::string_view fallback) {
  absl::flat_hash_map<std::string, int> uses;
  std::vector<std::string> identifiers;
  for (const std::string& name : names) {
    const std::string stem = Identifier(name, fallback);
    std::string word = stem;
    while (!uses.try_emplace(word, 1).second) word = absl::StrCat(stem, "_", ++uses[stem]);
    identifiers.push_back(std::move(word));
  }
  return identifiers;
}

std::string FileStem(std::string_view name) {
  std::string stem = Sanitised(name, "_-.");
  if (stem.empty()) return "model";
  return IsListed(kReservedStems, absl::AsciiStrToLower(stem)) ? stem + "_model" : stem;
}

}  // namespace foldc
