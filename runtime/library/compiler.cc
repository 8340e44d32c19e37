#include "runtime/library/compiler.h"

#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <cstring>

#include "runtime/base/checksum.h"
#include "runtime/library/progress.h"
#include "runtime/opencl/binary_cache.h"

namespace foldc::runtime {
namespace {

namespace fs = std::filesystem;

std::string DigestOf(const std::vector<std::string_view>& pieces) {
  return std::to_string(ChecksumOfParts(pieces)) + "\n";
}

// The program says better what is wrong with a file that cannot be read.
std::string DigestOfFile(const std::string& path) {
  std::error_code ignored;
  std::string digest;
  if (fs::is_regular_file(path, ignored)) {
    Guard(digest, [&] { digest = DigestOf({FileContent(path).bytes()}); });
  }
  return digest;
}

// All that decides a plan, but for the model.
std::string SettingsKey(const ModelOptions& options, const Device& device) {
  std::error_code missing;
  const auto written = fs::last_write_time(options.program, missing).time_since_epoch().count();
  if (missing) {
    throw Error("an ONNX model needs the foldc program, and " + options.program + " is missing" +
                "\n  remedy: set FOLDC_PROGRAM, or write a .foldc file with foldc compile");
  }
  std::string key = std::to_string(written) + " " + std::to_string(fs::file_size(options.program));
  key += "\n" + device.platform + "\n" + device.name + "\n" + device.driver + "\n" +
         std::to_string(device.compute_units) + " " + std::to_string(device.max_allocation_bytes);
  for (const std::string& flag : options.flags) {
    key += '\0' + flag + DigestOfFile(flag.substr(flag.rfind('=') + 1));
  }
  return key;
}

uintmax_t MostPlanBytes() {
  uintmax_t bytes = uintmax_t{8} << 30;
  if (const char* text = std::getenv("FOLDC_CACHE_BYTES"); text != nullptr && *text != '\0') {
    const char* end = text + std::strlen(text);
    if (std::from_chars(text, end, bytes).ptr != end) {
      throw InvalidArgument(std::string("FOLDC_CACHE_BYTES is not a number of bytes: ") + text);
    }
  }
  return bytes;
}

MappedModelFile Map(const std::string& path) {
  auto content = std::make_unique<FileContent>(path);
  ModelFile file = ParseModelFile(content->bytes());
  return {std::move(content), std::move(file)};
}

// Without the notes before it.
std::string ErrorIn(std::string errors, const std::string& path, const std::string& name) {
  constexpr std::string_view kLabel = "error: ";
  if (const size_t at = errors.find(kLabel); at != std::string::npos) {
    errors.erase(0, at + kLabel.size());
  }
  if (errors.starts_with(path)) errors.replace(0, path.size(), name);
  errors.erase(errors.find_last_not_of('\n') + 1);
  return errors;
}

}  // namespace

Compiler::Compiler(ModelSource source, ModelOptions options, const Device& device)
    : source_(std::move(source)), name_(source_.name()), options_(std::move(options)) {
  if (options_.program.empty()) options_.program = DefaultProgram();
  model_digest_ = ModelDigest();
  key_ = model_digest_ + SettingsKey(options_, device);
  // Only the program can tell which other files the model names.
  interface_ = *Describe("interface\n" + key_, {"--no-kernels"}, true);
  data_digest_ = DataDigest();
  key_ += data_digest_;
}

std::string Compiler::ModelDigest() const {
  return source_.path.empty() ? DigestOf(source_.pieces) : DigestOfFile(source_.path);
}

std::string Compiler::DataDigest() const {
  if (source_.path.empty()) return DigestOf(source_.data);
  std::string digest;
  for (const std::string& file : interface_.data_files) {
    digest += DigestOfFile(fs::path(source_.path).parent_path() / file);
  }
  return digest;
}

std::string Compiler::SourcePath() {
  if (source_.path.empty()) KeepCopy();
  return copy_ ? copy_->path() / "model.onnx" : fs::absolute(source_.path);
}

void Compiler::KeepCopy() {
  if (copy_) return;
  const fs::path& folder = copy_.emplace().path();
  if (source_.path.empty()) {
    ReplaceFile(folder / "model.onnx", source_.pieces);
    if (!source_.data.empty()) ReplaceFile(folder / ModelSource::kDataName, source_.data);
    return;
  }
  fs::copy_file(source_.path, folder / "model.onnx");
  for (const std::string& file : interface_.data_files) {
    fs::create_directories((folder / file).parent_path());
    fs::copy_file(fs::path(source_.path).parent_path() / file, folder / file,
                  fs::copy_options::skip_existing);
  }
}

std::string Compiler::Run(const char* command, const std::vector<std::string>& more_flags) {
  constexpr int kBadUsage = 2;
  const Progress progress(options_.shows_progress, "compiling " + name_);
  const std::string path = SourcePath();
  std::vector<std::string> words{options_.program, command, path};
  words.insert(words.end(), options_.flags.begin(), options_.flags.end());
  words.insert(words.end(), more_flags.begin(), more_flags.end());
  Outcome outcome = RunProcess(std::move(words));
  if (outcome.status == kBadUsage) throw InvalidArgument(ErrorIn(outcome.errors, path, name_));
  if (outcome.status != 0) throw Refused(ErrorIn(outcome.errors, path, name_));
  // Else the answer would be cached for content that it is not about.
  if (!copy_ &&
      (ModelDigest() != model_digest_ || (!data_digest_.empty() && DataDigest() != data_digest_))) {
    throw Error(name_ + " changed while it was compiled");
  }
  return std::move(outcome.output);
}

std::optional<Description> Compiler::Describe(const std::string& key,
                                              const std::vector<std::string>& more_flags,
                                              bool may_run) {
  const std::string& folder = options_.cache_folder;
  std::string text = folder.empty() ? "" : LoadBinary(folder, key);
  if (text.empty()) {
    if (!may_run) return std::nullopt;
    text = Run("describe", more_flags);
    if (!folder.empty()) StoreBinary(folder, key, text);
  }
  return ParseDescription(text);
}

std::optional<Description> Compiler::Refusals(bool may_run) {
  return Describe("refusals\n" + key_, {}, may_run);
}

// Empty if there is no cache, or if it cannot be written.
std::string Compiler::PlanFolder() const {
  if (options_.cache_folder.empty()) return "";
  const fs::path folder = fs::absolute(options_.cache_folder) / "foldc-plans";
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  return access(folder.c_str(), W_OK | X_OK) == 0 ? folder.string() : "";
}

MappedModelFile Compiler::Compile(const std::vector<std::string>& more_flags) {
  const uintmax_t most_bytes = MostPlanBytes();
  std::string key = key_;
  for (const std::string& flag : more_flags) key += '\0' + flag;
  std::optional<TemporaryFolder> uncached;
  std::string folder = PlanFolder();
  if (folder.empty()) folder = uncached.emplace().path();
  const std::string path =
      folder + "/" + std::to_string(Checksum(key)) + std::string(kModelFileExtension);

  MappedModelFile mapped;
  std::string miss;
  std::error_code ignored;
  if (Guard(miss, [&] { mapped = Map(path); })) {
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return mapped;
  }
  std::vector<std::string> flags = more_flags;
  flags.push_back("--device=opencl:" + std::to_string(options_.device));
  flags.push_back("--output=" + path);
  try {
    Run("compile", flags);
  } catch (const Error&) {
    fs::remove(path, ignored);
    throw;
  }
  mapped = Map(path);
  Guard(miss, [&] { TrimCache(folder, kModelFileExtension, most_bytes); });
  return mapped;
}

}  // namespace foldc::runtime
