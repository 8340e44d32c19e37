#include "driver/common/overwrites.h"

#include <set>

#include "driver/common/usage.h"

namespace foldc {

absl::Status CheckOverwrites(absl::Span<const std::filesystem::path> outputs,
                             absl::Span<const std::string> inputs) {
  namespace fs = std::filesystem;
  std::set<fs::path> written;
  std::error_code missing;
  for (const fs::path& output : outputs) {
    if (output.empty() || fs::is_other(output, missing)) continue;
    const fs::path real = fs::weakly_canonical(fs::absolute(output, missing), missing);
    if (!real.empty() && !written.insert(real).second) {
      return WithRemedy(BadUsage("two outputs would be written to ", Quoted(output.string())),
                        "name another file for one of them");
    }
    for (const std::string& input : inputs) {
      if (!fs::equivalent(output, input, missing)) continue;
      return WithRemedy(BadUsage("an output would replace ", Quoted(input), ", which is read"),
                        "name another file");
    }
  }
  return absl::OkStatus();
}

}  // namespace foldc
