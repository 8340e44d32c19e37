// Rounding errors are nearly independent, so their squares add. The search measures what stretches
// of the graph contribute on their own, halves the stretches that matter, and keeps those with the
// most error for their cost. Every result that it returns was run.
#include "driver/precision/search.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "absl/strings/str_format.h"
#include "compiler/base/status.h"
#include "passes/precision/roles.h"

namespace foldc {
namespace {

// A device rounds at other places and sums in another order, so its error is another draw.
constexpr double kShareOfTolerance = 0.5;
constexpr int kMostSplits = 24;
// What a GPU multiplies in fp32 while it moves one element.
constexpr double kProductsPerElement = 40;
// Stands for an infinite error, so that squares still compare.
constexpr double kHugeError = 1e6;

// A node of the loaded model, and what keeping it in fp32 costs, in elements moved.
struct Unit {
  int32_t origin = 0;
  double cost = 0;
};

struct Stretch {
  absl::Span<const Unit> units;
  double cost = 0;
  double error = 0;  // With only these in halves.
  bool is_kept = false;
};

double ElementsOf(const Value* value) {
  const std::optional<Shape> shape = value == nullptr ? std::nullopt : value->type().StaticShape();
  return shape ? static_cast<double>(Count(*shape)) : 1;
}

double CostOf(const Node& node) {
  const double results = ElementsOf(node.output());
  if (precision::RoleOf(node) != Role::kProduct) return results;
  const double weights = ElementsOf(node.input(1));
  const int axis = node.op().type.ends_with("Conv") || node.Is("ConvTranspose") ? 1 : -1;
  const auto columns = std::max<int64_t>(node.output()->type().dim(axis).number(), 1);
  const double depth = node.Is("MatMul")
                           ? static_cast<double>(node.input(0)->type().dim(-1).number())
                           : weights / static_cast<double>(columns);
  return results + weights + (results * std::max(depth, 1.0) / kProductsPerElement);
}

// The nodes that round something, in the order in which they run.
std::vector<Unit> UnitsOf(absl::Span<const Sample> samples, const Fp32Nodes& nodes) {
  std::vector<Unit> units;
  absl::flat_hash_map<int32_t, size_t> places;
  for (const Sample& sample : samples) {
    const PrecisionPlan plan = PlanPrecision(*sample.model.graph, nodes);
    ForEachNode(*sample.model.graph, [&](const Node& node) {
      const auto is_half = [&](const Value* output) {
        return precision::IsFloat32(output) && plan.MayBeHalf(*output);
      };
      const bool rounds_inputs =
          !plan.ReadsFloats(node) && std::ranges::any_of(node.inputs(), precision::IsFloat32);
      if (node.origins.empty() ||
          (!rounds_inputs && std::ranges::none_of(node.outputs(), is_half))) {
        return;
      }
      const auto [place, is_new] = places.try_emplace(node.origins[0], units.size());
      if (is_new) units.push_back({.origin = node.origins[0]});
      units[place->second].cost += CostOf(node);
    });
  }
  return units;
}

class Search {
 public:
  Search(absl::Span<const Sample> samples, Fp32Nodes nodes, double target, Observer& observer)
      : samples_(samples),
        nodes_(std::move(nodes)),
        units_(UnitsOf(samples, nodes_)),
        target_(target),
        observer_(observer) {}

  // Returns the error that is left.
  absl::StatusOr<double> Run() {
    stretches_ = {StretchOf(units_)};
    FOLDC_ASSIGN_OR_RETURN(error_, Try(Chosen()));
    stretches_[0].error = error_;
    if (error_ <= target_) return error_;
    FOLDC_RETURN_IF_ERROR(Split());
    FOLDC_RETURN_IF_ERROR(Keep());
    FOLDC_RETURN_IF_ERROR(GiveBack());
    return error_;
  }

  Fp32Nodes Chosen() const {
    Fp32Nodes nodes = nodes_;
    for (const Stretch& stretch : stretches_) {
      if (!stretch.is_kept) continue;
      const std::string why =
          stretch.error >= kHugeError
              ? "wrong results for the samples"
              : absl::StrFormat("an error of %.2g in the samples", stretch.error);
      for (const Unit& unit : stretch.units) nodes.measured.try_emplace(unit.origin, why);
    }
    return nodes;
  }

 private:
  static Stretch StretchOf(absl::Span<const Unit> units) {
    Stretch stretch{.units = units, .cost = 1};
    for (const Unit& unit : units) stretch.cost += unit.cost;
    return stretch;
  }

  absl::StatusOr<double> Try(const Fp32Nodes& nodes) {
    observer_.Begin(absl::StrCat("trying halves on the samples, run ", ++trials_));
    FOLDC_ASSIGN_OR_RETURN(const double error, ErrorWith(samples_, nodes));
    return std::min(error, kHugeError);
  }

  absl::StatusOr<Stretch> Measured(absl::Span<const Unit> units) {
    Fp32Nodes others = nodes_;
    for (const Unit& unit : units_) {
      if (&unit < units.begin() || &unit >= units.end()) others.measured.try_emplace(unit.origin);
    }
    Stretch stretch = StretchOf(units);
    FOLDC_ASSIGN_OR_RETURN(stretch.error, Try(others));
    return stretch;
  }

  // Marks the stretches to keep by the sum of squares, and orders them all by their worth.
  void Predict() {
    std::ranges::stable_sort(stretches_, std::greater(), [](const Stretch& stretch) {
      return stretch.error * stretch.error / stretch.cost;
    });
    double squares = 0;
    for (Stretch& stretch : std::views::reverse(stretches_)) {
      const double with = squares + (stretch.error * stretch.error);
      stretch.is_kept = with > target_ * target_;
      if (!stretch.is_kept) squares = with;
    }
  }

  // Halves the costliest stretch that would be kept, again and again.
  absl::Status Split() {
    Predict();
    for (int splits = 0; splits < kMostSplits; ++splits) {
      const auto gain = [](const Stretch& stretch) {
        return stretch.is_kept && stretch.units.size() > 1 ? stretch.cost : 0;
      };
      Stretch& whole = *std::ranges::max_element(stretches_, {}, gain);
      if (gain(whole) == 0) break;
      const absl::Span<const Unit> units = whole.units;
      FOLDC_ASSIGN_OR_RETURN(whole, Measured(units.first(units.size() / 2)));
      FOLDC_ASSIGN_OR_RETURN(const Stretch rest, Measured(units.subspan(units.size() / 2)));
      stretches_.push_back(rest);
      Predict();
    }
    return absl::OkStatus();
  }

  // Adds to the prediction until a run bears it out, or nothing is left to add.
  absl::Status Keep() {
    FOLDC_ASSIGN_OR_RETURN(error_, Try(Chosen()));
    for (Stretch& stretch : stretches_) {
      if (error_ <= target_) break;
      if (std::exchange(stretch.is_kept, true)) continue;
      FOLDC_ASSIGN_OR_RETURN(error_, Try(Chosen()));
    }
    return absl::OkStatus();
  }

  absl::Status GiveBack() {
    std::ranges::stable_sort(stretches_, std::greater(), &Stretch::cost);
    for (Stretch& stretch : stretches_) {
      if (!stretch.is_kept || std::hypot(error_, stretch.error) > 1.25 * target_) continue;
      stretch.is_kept = false;
      FOLDC_ASSIGN_OR_RETURN(const double error, Try(Chosen()));
      stretch.is_kept = error > target_;
      if (!stretch.is_kept) error_ = error;
    }
    return absl::OkStatus();
  }

  absl::Span<const Sample> samples_;
  Fp32Nodes nodes_;
  std::vector<Unit> units_;
  double target_;
  Observer& observer_;
  std::vector<Stretch> stretches_;
  double error_ = 0;  // Of the stretches that are kept now.
  int trials_ = 0;
};

}  // namespace

absl::StatusOr<Fp32Nodes> SearchFp32Nodes(std::vector<Sample> samples, Fp32Nodes nodes,
                                          double tolerance, Observer& observer) {
  observer.Begin("running the samples in fp32");
  for (Sample& sample : samples) FOLDC_RETURN_IF_ERROR(RunInFloats(sample, nodes));
  Search search(samples, std::move(nodes), tolerance * kShareOfTolerance, observer);
  FOLDC_ASSIGN_OR_RETURN(const double error, search.Run());
  if (error > tolerance) {
    return WithRemedy(Declined("the samples keep an error of ", absl::StrFormat("%.2g", error),
                               " with every node in fp32"),
                      "raise --tolerance, or do not ask for fp16");
  }
  observer.Note(absl::StrFormat("with halves, the %s an error of %.2g (tolerance %g)",
                                samples.size() == 1 ? "sample has" : "samples have at most", error,
                                tolerance));
  return search.Chosen();
}

}  // namespace foldc
