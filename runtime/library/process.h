// Running the foldc program. The compiler stays in a process of its own, since its ONNX and
// protobuf would clash with those of the caller's other libraries.
#ifndef FOLDC_RUNTIME_LIBRARY_PROCESS_H_
#define FOLDC_RUNTIME_LIBRARY_PROCESS_H_

#include <filesystem>
#include <string>
#include <vector>

namespace foldc::runtime {

// A new folder for temporary files, which goes with its content.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

struct Outcome {
  int status = 0;
  std::string output;
  std::string errors;
};

// The first word is the program. Throws if it cannot start, or if a signal ends it.
Outcome RunProcess(std::vector<std::string> words);

// $FOLDC_PROGRAM, or ../bin/foldc from the library that holds this code.
std::string DefaultProgram();

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_LIBRARY_PROCESS_H_
