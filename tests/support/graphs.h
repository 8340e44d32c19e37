// Tests of passes on graphs in ONNX's text syntax. Without a <...> header the opset is 21.
//
//   EXPECT_THAT(RunPass("merge_reshapes", "g (...) => (...) {...}"), Becomes("g ..."));
#ifndef FOLDC_TESTS_SUPPORT_GRAPHS_H_
#define FOLDC_TESTS_SUPPORT_GRAPHS_H_

#include <gmock/gmock.h>

#include <ostream>
#include <string>
#include <string_view>

#include "compiler/rewrite/pass_manager.h"

namespace foldc {

// Parses and infers types. Fails the test on an error.
Model ParseModel(std::string_view text, int opset = 21);

// The graph in a form that ignores inner values' names and the order of independent nodes.
std::string CanonicalText(const Model& model);

struct PassOutcome {
  std::string before;  // CanonicalText
  std::string after;
  std::string reasons;  // The remarks, one a line.
  std::string error;    // From the run, or how the two graphs' results differ.
  int opset = 0;
};
std::ostream& operator<<(std::ostream& out, const PassOutcome& outcome);

// Runs passes, verifying the IR after each change, and compares the results of both graphs on the
// CPU evaluator at two sizes of the dynamic dimensions, if it can evaluate the original. `names`
// are some of OptimizePasses(), between spaces, or "all". Nothing is folded unless one is "fold".
PassOutcome RunPass(std::string_view names, std::string_view text, int opset = 21,
                    const PassOptions& options = {});
PassOutcome RunPass(absl::Span<const Pass> passes, std::string_view text, int opset = 21,
                    const PassOptions& options = {});

// Float constants are compared to five digits.
testing::Matcher<const PassOutcome&> Becomes(std::string_view text);
testing::Matcher<const PassOutcome&> IsUnchanged();
testing::Matcher<const PassOutcome&> IsUnchangedBecause(std::string_view reason);
testing::Matcher<const PassOutcome&> FailsWith(std::string_view message);

}  // namespace foldc

#endif  // FOLDC_TESTS_SUPPORT_GRAPHS_H_
