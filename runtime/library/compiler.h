// From an ONNX model to .foldc files, through the foldc program and a cache of its answers.
#ifndef FOLDC_RUNTIME_LIBRARY_COMPILER_H_
#define FOLDC_RUNTIME_LIBRARY_COMPILER_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/library/process.h"
#include "runtime/opencl/device.h"
#include "runtime/plan/model_file.h"

namespace foldc::runtime {

// The caller is at fault, not the model or the device.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

// The foldc program does not take the model.
class Refused : public Error {
 public:
  using Error::Error;
};

// A file, or else pieces of memory.
struct ModelSource {
  static constexpr std::string_view kDataName = "model.data";

  std::string name() const { return path.empty() ? "the model" : path; }

  std::string path;
  std::vector<std::string_view> pieces;
  std::vector<std::string_view> data;  // The pieces of its external data, called kDataName.
};

struct ModelOptions {
  size_t device = 0;
  std::string cache_folder;  // Empty for none.
  std::string program;       // Empty for DefaultProgram.
  std::vector<std::string> flags;
  bool shows_progress = false;
};

struct MappedModelFile {
  std::unique_ptr<FileContent> content;
  ModelFile file;
};

// Answers are cached by the content of the model's files and of those that flags name, the flags,
// the device and the program. For one thread at a time.
class Compiler {
 public:
  // The source must stay as it is until KeepCopy.
  Compiler(ModelSource source, ModelOptions options, const Device& device);

  // What the model declares.
  const Description& interface() const { return interface_; }
  // The same with what keeps it from compiling. Unless `may_run`, only if the cache has that.
  std::optional<Description> Refusals(bool may_run);
  MappedModelFile Compile(const std::vector<std::string>& more_flags);

  void KeepCopy();

 private:
  std::string SourcePath();
  std::string ModelDigest() const;
  std::string DataDigest() const;
  std::string Run(const char* command, const std::vector<std::string>& more_flags);
  std::optional<Description> Describe(const std::string& key,
                                      const std::vector<std::string>& more_flags, bool may_run);
  std::string PlanFolder() const;

  ModelSource source_;
  std::string name_;
  ModelOptions options_;
  std::optional<TemporaryFolder> copy_;
  Description interface_;
  std::string model_digest_;
  std::string data_digest_;
  std::string key_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_LIBRARY_COMPILER_H_
