// A model with everything that the user said about it, ready to evaluate or to compile.
#ifndef FOLDC_DRIVER_DEVICE_JOB_H_
#define FOLDC_DRIVER_DEVICE_JOB_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/base/status.h"
#include "compiler/tensor/datum.h"
#include "driver/common/model_request.h"
#include "driver/common/observer.h"
#include "driver/device/compiled_file.h"

namespace foldc {

// Values for a graph's inputs, by name.
using Feed = std::map<std::string, Datum, std::less<>>;

struct JobRequest {
  std::string model_path;
  ModelRequest model;
  std::vector<std::string> input_files;  // "NAME=FILE"
  // The same, for the inputs that those leave out. Of several for an input, the first counts.
  std::vector<std::string> sample_files;
  // If set, inputs without a file get random values from this seed; else they are an error.
  std::optional<uint64_t> seed;
  bool takes_compiled_file = false;
};

struct Job {
  std::string path;
  Model model;              // As loaded.
  OptimizeOptions options;  // As requested.
  Feed feed;
  uint64_t seed = 0;  // For random operators.
  bool has_made_up_inputs = false;
  std::optional<CompiledFile> compiled;  // If that is what was loaded; `model` has only its inputs.
};

absl::StatusOr<Job> LoadJob(const JobRequest& request, Observer& observer);

// The job's options, with each input pinned to the shape that it is fed. A dimension that has a
// range stays free.
OptimizeOptions PinnedToFeed(const Job& job);

// A copy of `model` with the inputs and outputs that `options` asks for, and nothing simplified.
absl::StatusOr<Model> WithInterface(const Model& model, const OptimizeOptions& options);

// One entry for each of the graph's inputs; nothing where `feed` has none.
std::vector<Datum> InputsOf(const Graph& graph, const Feed& feed);

// Names the model's file in an error.
template <typename T>
absl::StatusOr<T> About(std::string_view path, absl::StatusOr<T> result) {
  if (!result.ok()) return WithSubject(result.status(), path);
  return result;
}

// Tells the user which overridable initializers are taken at their defaults.
void NoteDefaults(absl::Span<const std::string> names, Observer& observer);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_JOB_H_
