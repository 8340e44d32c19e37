#include "absl/strings/str_format.h"
#include "driver/cli/commands.h"
#include "driver/cli/device_flags.h"
#include "driver/device/remedies.h"
#include "driver/device/verify.h"

namespace foldc::cli {
namespace {

void PrintVerdict(const Verdict& verdict, Console& console) {
  std::string text = absl::StrFormat("%s %s (tolerance %g)\n", verdict.subject,
                                     verdict.matches ? console.Paint(Colour::kGreen, "matches")
                                                     : console.Paint(Colour::kRed, "DIFFERS"),
                                     verdict.tolerance);
  for (const auto& [name, comparison] : verdict.outputs) {
    absl::StrAppend(&text, "  ", Quoted(name),
                    comparison.matches ? ": " : " differs: ", comparison.text, "\n");
  }
  if (!verdict.culprit.empty()) absl::StrAppend(&text, "  first at ", verdict.culprit, "\n");
  if (!verdict.ties.empty()) absl::StrAppend(&text, "  ", verdict.ties, "\n");
  console.Print(text);
}

class VerifyCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    job_.Declare(flags);
    flags.Add({"other", "FILE", "A second model, to check in place of foldc's own results"},
              request_.other_path);
    flags.Add(
        {"--tolerance", "X",
         "The largest relative error (default: 1e-4; 2e-2 for tf32 and fp16; 0.1 if quantised)"},
        request_.tolerance);
    flags.IdleIf([this] { return !request_.other_path.empty(); },
                 "two models are compared on the CPU evaluator",
                 [&] { DeclareDeviceFlags(flags, request_.device, /*allows_evaluator=*/true); });
  }

  absl::Status Run(Console& console) override {
    FOLDC_ASSIGN_OR_RETURN(const Job job, job_.Load(console, request_.device.kernels.half.samples));
    const auto print = [&](const Verdict& verdict) { PrintVerdict(verdict, console); };
    return WithRemedies(Verify(job, request_, console, print), job.model, PinnedToFeed(job));
  }

 private:
  RandomJobFlags job_;
  VerifyRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeVerifyCommand() { return std::make_unique<VerifyCommand>(); }

}  // namespace foldc::cli
