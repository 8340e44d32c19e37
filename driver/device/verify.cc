#include "driver/device/verify.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "compiler/io/load.h"
#include "compiler/ir/clone.h"
#include "compiler/tensor/elements.h"
#include "driver/device/culprit.h"
#include "driver/device/other_sizes.h"
#include "driver/device/run.h"
#include "passes/sizes/made_up_sizes.h"

namespace foldc {
namespace {

constexpr double kLargestHalf = 65504;

// One way of running the model.
struct Subject {
  std::string name;
  double tolerance = 0;
  bool stores_halves = false;
  bool can_be_cut = true;
  // Gives the named values, or the model's outputs if there are none.
  std::function<absl::StatusOr<RunResult>(const std::vector<std::string>&, Observer&)> run;
  std::optional<DeviceSetup> device;
};

OptimizeOptions CutAt(OptimizeOptions options, const std::vector<std::string>& outputs) {
  if (!outputs.empty()) options.outputs = outputs;
  return options;
}

absl::StatusOr<RunResult> Evaluate(const Model& model, const Feed& feed, std::string_view activity,
                                   Observer& observer) {
  RunResult result{.ports = model.graph->output_ports()};
  absl::StatusOr<std::vector<Datum>> outputs = EvaluateWithProgress(
      *model.graph, feed, activity, observer, nullptr, {.open_loop_work = kCheckedLoopWork});
  if (ExceedsLoopLimit(outputs.status())) {
    return WithRemedy(outputs.status(), "give inputs on which it ends sooner, with --input");
  }
  FOLDC_ASSIGN_OR_RETURN(result.outputs, std::move(outputs));
  return result;
}

absl::StatusOr<RunResult> RunOptimised(const Job& job, const OptimizeOptions& options,
                                       Observer& observer) {
  observer.Begin("folding and simplifying");
  Model model = CloneModel(job.model);
  FOLDC_RETURN_IF_ERROR(Optimize(model, options).status());
  return Evaluate(model, job.feed, "evaluating the optimised model", observer);
}

// The other model may have fewer inputs, as when it was made with --input-value.
absl::StatusOr<RunResult> RunOther(const Job& job, const Model& other, Observer& observer) {
  Feed feed = job.feed;
  for (const InputValue& input : job.options.input_values) feed[input.name] = input.value;
  OptimizeOptions options{.outputs = job.options.outputs};
  for (const Port& port : other.graph->input_ports()) {
    if (const auto found = feed.find(port.name); found != feed.end() && found->second.is_tensor()) {
      options.input_shapes.push_back({port.name, found->second.tensor().shape()});
    } else if (found == feed.end() && !port.default_value) {
      return Invalid("its input ", Quoted(port.name), " is not one of the first model's");
    }
  }
  FOLDC_ASSIGN_OR_RETURN(const Model model, WithInterface(other, options));
  return Evaluate(model, feed, "evaluating the other model", observer);
}

double LargestMagnitude(const Datum& datum) {
  double largest = 0;
  if (!IsFloat(datum.tensor().dtype())) return largest;
  for (const double value : ToDoubles(datum.tensor())) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

class Verifier {
 public:
  Verifier(const Feed& feed, const Model& original, RunResult reference, Observer& observer)
      : feed_(feed), original_(original), reference_(std::move(reference)), observer_(observer) {}

  absl::StatusOr<Verdict> Judge(const Subject& subject) {
    FOLDC_ASSIGN_OR_RETURN(const RunResult result, subject.run({}, observer_));
    Verdict verdict{.subject = subject.name, .tolerance = subject.tolerance};
    for (size_t i = 0; i < reference_.ports.size(); ++i) {
      const std::string& name = reference_.ports[i].name;
      const auto port = std::ranges::find(result.ports, name, &Port::name);
      Comparison comparison{.text = "it is missing"};
      if (port != result.ports.end()) {
        comparison = Compare(result.outputs[port - result.ports.begin()], reference_.outputs[i],
                             subject.tolerance);
      }
      if (!comparison.matches && verdict.matches)
        FOLDC_RETURN_IF_ERROR(Explain(subject, *original_.graph->outputs()[i], verdict));
      verdict.matches &= comparison.matches;
      verdict.outputs.emplace_back(name, std::move(comparison));
    }
    return verdict;
  }

 private:
  absl::Status Explain(const Subject& subject, const Value& output, Verdict& verdict) {
    ValueData expected;
    for (const Value* input : original_.graph->inputs()) {
      if (const auto fed = feed_.find(input->name()); fed != feed_.end())
        expected[input] = fed->second;
    }
    FOLDC_RETURN_IF_ERROR(EvaluateWithProgress(*original_.graph, feed_, "evaluating the original",
                                               observer_, &expected)
                              .status());
    const Value* first =
        subject.can_be_cut ? &Culprit(subject, output, expected, verdict.culprit) : &output;
    verdict.ties = DescribeTies(*first, expected);
    return absl::OkStatus();
  }

  // The first wrong value, which `text` then describes.
  const Value& Culprit(const Subject& subject, const Value& output, ValueData& expected,
                       std::string& text) {
    std::string difference;
    const Value& first =
        FindFirstWrongValue(output, [&](const Value& value) -> std::optional<bool> {
          observer_.Begin(absl::StrCat("looking for the first wrong node: ", Quoted(value.name())));
          Observer silent;
          const absl::StatusOr<RunResult> result = subject.run({value.name()}, silent);
          if (!result.ok()) return std::nullopt;
          const Comparison comparison =
              Compare(result->outputs[0], expected[&value], subject.tolerance);
          if (!comparison.matches) difference = ": " + comparison.text;
          return comparison.matches;
        });
    if (first.producer() == nullptr) return first;
    text = absl::StrCat(first.producer()->Describe(), difference);
    // A cut graph's output keeps the model's type, so an overflow shows only in the next node.
    for (const Value* input : first.producer()->inputs()) {
      if (!subject.stores_halves || input == nullptr || input->producer() == nullptr) continue;
      if (const double largest = LargestMagnitude(expected[input]); largest > kLargestHalf) {
        absl::StrAppendFormat(&text, "; it reads %s, whose result reaches %.3g, beyond fp16's %g",
                              input->producer()->Describe(), largest, kLargestHalf);
      }
    }
    return first;
  }

  const Feed& feed_;
  const Model& original_;
  RunResult reference_;
  Observer& observer_;
};

absl::StatusOr<std::vector<Subject>> SubjectsOf(const Job& job, const VerifyRequest& request,
                                                double own_tolerance, Observer& notes) {
  const auto tolerance = [&](double least) {
    return request.tolerance >= 0 ? request.tolerance : std::max(own_tolerance, least);
  };
  std::vector<Subject> subjects;
  if (!request.other_path.empty()) {
    FOLDC_ASSIGN_OR_RETURN(Model loaded, LoadModel(request.other_path));
    const auto other = std::make_shared<Model>(std::move(loaded));
    subjects.push_back({.name = request.other_path,
                        .tolerance = tolerance(ToleranceOf(*other->graph)),
                        .can_be_cut = false,
                        .run = [&, other](const auto& /*outputs*/, Observer& observer) {
                          return About(request.other_path, RunOther(job, *other, observer));
                        }});
    return subjects;
  }
  subjects.push_back({.name = "the optimised model",
                      .tolerance = tolerance(0),
                      .run = [&](const auto& outputs, Observer& observer) {
                        return About(job.path,
                                     RunOptimised(job, CutAt(job.options, outputs), observer));
                      }});
  if (request.device.device == "cpu") return subjects;
  absl::StatusOr<DeviceSetup> setup = SetUpDevice(request.device, job.options.dims);
  if (!setup.ok()) return WithRemedy(setup.status(), "--device cpu checks the optimiser alone");
  HalfRequest half = request.device.kernels.half;
  half.tolerance = request.tolerance;
  FOLDC_RETURN_IF_ERROR(
      WithSubject(AddFp32Nodes(job.model, job.options, half, setup->codegen, notes), job.path));
  const Precision precision = setup->codegen.precision;
  if (precision == Precision::kFp16 && job.has_made_up_inputs) {
    notes.Note(
        "made-up inputs prove little about the range of fp16; give real ones with --sample or "
        "--input");
  }
  subjects.push_back(
      {.name =
           absl::StrCat("OpenCL in ", request.device.kernels.precision, " on ", setup->device.name),
       .tolerance = tolerance(precision == Precision::kFp32 ? 0 : kReducedPrecisionTolerance),
       .stores_halves = precision == Precision::kFp16,
       .run =
           [&job, device = *setup](const auto& outputs, Observer& observer) {
             return About(job.path,
                          RunOnOpenCl(job, CutAt(PinnedToFeed(job), outputs), device, observer));
           },
       .device = *setup});
  return subjects;
}

using Conclude = absl::FunctionRef<void(const Subject&, const Verdict&)>;

// Checks the kernels that `compile` would make: at the job's sizes and, if those are made up, at
// others.
absl::Status VerifyFreeSizes(const Job& job, Subject subject, Observer& observer,
                             Conclude conclude) {
  constexpr size_t kSizes = 3;
  FOLDC_ASSIGN_OR_RETURN(const Model original, WithInterface(job.model, job.options));
  if (!subject.device || !HasFreeInputs(*original.graph)) return absl::OkStatus();
  Observer silent;
  observer.Begin("compiling with free sizes");
  const auto running = DeviceModel::Start(job, job.options, *subject.device, silent);
  if (!running.ok()) {
    observer.Note(
        absl::StrCat("the model compiles only with pinned shapes: ", running.status().message()));
    return absl::OkStatus();
  }
  const std::string name = subject.name;
  subject.can_be_cut = false;
  std::set<std::string> checked;
  const size_t trials = job.has_made_up_inputs ? kTrialSizes.size() : 0;
  for (size_t trial = 0; trial <= trials && checked.size() < kSizes; ++trial) {
    const absl::StatusOr<Feed> feed = trial == 0 ? job.feed : FeedAtOtherSizes(job, trial - 1);
    if (!feed.ok()) continue;
    const std::string shapes = FreeShapesText(*original.graph, *feed);
    if (checked.contains(shapes)) continue;
    absl::StatusOr<RunResult> reference =
        Evaluate(original, *feed, "evaluating the original", observer);
    if (!reference.ok()) continue;  // The model does not take these sizes.
    checked.insert(shapes);
    subject.name = absl::StrCat(name, ", with free sizes, at ", shapes);
    subject.run = [&](const auto& /*outputs*/,
                      Observer& /*observer*/) -> absl::StatusOr<RunResult> {
      RunResult result{.ports = (*running)->output_ports()};
      (*running)->execution().SetSeed(0);
      FOLDC_ASSIGN_OR_RETURN(result.outputs, (*running)->Run(*feed));
      return result;
    };
    FOLDC_ASSIGN_OR_RETURN(
        const Verdict verdict,
        Verifier(*feed, original, *std::move(reference), observer).Judge(subject));
    conclude(subject, verdict);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Verify(const Job& job, const VerifyRequest& request, Observer& observer,
                    const std::function<void(const Verdict&)>& report) {
  FOLDC_ASSIGN_OR_RETURN(const Model original,
                         About(job.path, WithInterface(job.model, PinnedToFeed(job))));
  FOLDC_ASSIGN_OR_RETURN(const std::vector<Subject> subjects,
                         SubjectsOf(job, request, ToleranceOf(*original.graph), observer));
  FOLDC_ASSIGN_OR_RETURN(
      RunResult reference,
      About(job.path, Evaluate(original, job.feed, "evaluating the original", observer)));
  Verifier verifier(job.feed, original, std::move(reference), observer);
  absl::Status outcome;
  const auto conclude = [&](const Subject& subject, const Verdict& verdict) {
    report(verdict);
    if (verdict.matches) return;
    absl::Status mismatch = Invalid(subject.name, " does not match the original",
                                    verdict.culprit.empty() ? "" : ", first at ", verdict.culprit);
    if (!verdict.ties.empty()) {
      mismatch = WithRemedy(mismatch,
                            "its scores tie; give a real input with --input, or compare the values "
                            "before the suppression with --outputs");
    } else if (subject.stores_halves) {
      mismatch = WithRemedy(mismatch, "give such inputs with --sample, or use --keep-fp32");
    }
    outcome.Update(WithSubject(mismatch, job.path));
  };
  for (const Subject& subject : subjects) {
    FOLDC_ASSIGN_OR_RETURN(const Verdict verdict, verifier.Judge(subject));
    conclude(subject, verdict);
  }
  if (!outcome.ok()) return outcome;
  FOLDC_RETURN_IF_ERROR(
      WithSubject(VerifyFreeSizes(job, subjects.back(), observer, conclude), job.path));
  return outcome;
}

}  // namespace foldc
