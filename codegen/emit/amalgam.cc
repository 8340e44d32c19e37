#include "codegen/emit/amalgam.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "runtime/base/embedded_text.h"

namespace foldc {
namespace {

struct Amalgam {
  void Add(const std::string& path) {
    if (RuntimeText(path).empty() || !added.insert(path).second) return;
    if (path.ends_with(".h")) pending_sources.insert(path.substr(0, path.size() - 1) + "cc");
    std::string own = absl::StrCat("// ---- ", path, "\n");
    for (std::string_view line : absl::StrSplit(RuntimeText(path), '\n')) {
      if (absl::ConsumePrefix(&line, "#include \"")) {
        Add(std::string(absl::StripSuffix(line, "\"")));
      } else {
        absl::StrAppend(&own, line, "\n");
      }
    }
    text += own;
  }

  std::set<std::string> added;
  std::set<std::string> pending_sources;
  std::string text;
};

}  // namespace

std::string AmalgamOf(const std::vector<std::string_view>& headers, std::string_view name_space) {
  Amalgam amalgam;
  for (const std::string_view header : headers) amalgam.Add(std::string(header));
  while (!amalgam.pending_sources.empty()) {
    amalgam.Add(amalgam.pending_sources.extract(amalgam.pending_sources.begin()).value());
  }
  // Include guards are renamed too, so that several runners fit in one unity build.
  const std::string guard = absl::StrCat(absl::StrReplaceAll(name_space, {{"::", "_"}}), "_");
  return absl::StrReplaceAll(amalgam.text, {{"foldc::runtime", name_space},
                                            {"FOLDC_RUNTIME_", guard},
                                            {"\n\n\n\n", "\n\n"},
                                            {"\n\n\n", "\n\n"}});
}

}  // namespace foldc
