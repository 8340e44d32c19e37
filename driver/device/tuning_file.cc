#include "driver/device/tuning_file.h"

#include <cmath>

#include "compiler/base/mapped_file.h"
#include "compiler/base/status.h"
#include "compiler/io/atomic_file.h"
#include "driver/common/json.h"
#include "proto/tuning.pb.h"

namespace foldc {
namespace {

constexpr int kVersion = 1;

}  // namespace

absl::StatusOr<TuningResults> ParseTuning(std::string_view json) {
  proto::Tuning tuning;
  const absl::Status parsed = FromJson(json, tuning);
  if (tuning.version() > kVersion) {
    return WithRemedy(Invalid("it is a tuning file of version ", tuning.version(),
                              ", and this foldc reads version ", kVersion),
                      "upgrade foldc, or tune again");
  }
  if (!parsed.ok() || tuning.version() != kVersion) {
    return WithRemedy(Invalid("it is not a tuning file: ",
                              parsed.ok() ? "it has no version" : Quoted(parsed.message())),
                      "give a file that foldc tune wrote");
  }
  TuningResults results;
  for (const proto::Tuning::Choice& choice : tuning.choices()) {
    results[choice.key()] = {choice.variant(), choice.device(), choice.microseconds() * 1e-6};
  }
  return results;
}

absl::StatusOr<TuningResults> ReadTuningFile(const std::string& path) {
  FOLDC_ASSIGN_OR_RETURN(const Bytes file, MapFile(path));
  absl::StatusOr<TuningResults> results = ParseTuning(file.view());
  if (!results.ok()) return WithSubject(results.status(), path);
  return results;
}

absl::Status WriteTuningFile(const std::string& path, const TuningResults& results) {
  proto::Tuning tuning;
  tuning.set_version(kVersion);
  for (const auto& [key, result] : results) {
    proto::Tuning::Choice& choice = *tuning.add_choices();
    choice.set_key(key);
    choice.set_variant(result.variant);
    choice.set_device(AsUtf8(result.device));
    choice.set_microseconds(std::round(result.seconds * 1e8) / 100);
  }
  FOLDC_ASSIGN_OR_RETURN(const std::string json, ToJson(tuning));
  return WriteFileAtomically(path, json);
}

}  // namespace foldc
