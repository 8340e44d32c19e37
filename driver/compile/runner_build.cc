#include "driver/compile/runner_build.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "compiler/base/mapped_file.h"
#include "compiler/base/status.h"
#include "compiler/io/atomic_file.h"
#include "compiler/io/scratch.h"
#include "driver/common/tensor_file.h"
#include "runtime/base/embedded_text.h"
#include "runtime/opencl/loader.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

void Append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words EnvironmentWords(const char* variable) {
  const char* value = std::getenv(variable);
  return absl::StrSplit(value == nullptr ? "" : value, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
}

// No shell reads the words. Returns the exit status; all that the program prints goes to `log`.
absl::StatusOr<int> Spawn(Words words, const fs::path& log) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  while (error == 0 && waitpid(child, &status, 0) < 0) error = errno == EINTR ? 0 : errno;
  if (error == 0) return status;
  return WithRemedy(Invalid("cannot start the C++ compiler ", Quoted(words[0]), ": ",
                            std::generic_category().message(error)),
                    "install g++ or clang++, or name a compiler in CXX");
}

// The flags that make <CL/cl.h> and -lOpenCL work, with files that this puts in `scratch`.
absl::StatusOr<Words> ProvideOpenCl(const fs::path& scratch) {
  FOLDC_RETURN_IF_ERROR(MakeFolder(scratch / "CL"));
  for (const char* header : {"CL/cl.h", "CL/cl_platform.h", "CL/cl_version.h"}) {
    FOLDC_RETURN_IF_ERROR(WriteFileAtomically(scratch / header, OpenClHeaderText(header)));
  }
  Words flags{"-idirafter", scratch.string()};
  if (absl::c_linear_search(EnvironmentWords("CXXFLAGS"), "-DFOLDC_LOAD_OPENCL")) {
    Append(flags, {"-ldl"});
    return flags;
  }
  Append(flags, {"-L", scratch.string(), "-lOpenCL"});
  std::error_code error;
  const fs::path loader = fs::canonical(runtime::OpenClLibraryPath(), error);
  if (error || !loader.filename().string().starts_with("libOpenCL")) return flags;
  fs::create_symlink(loader, scratch / "libOpenCL.so", error);
  const std::string folder = loader.parent_path().string();
  if (!folder.starts_with("/usr/lib") && !folder.starts_with("/lib")) {
    Append(flags, {"-Xlinker", "-rpath", "-Xlinker", folder});
  }
  return flags;
}

}  // namespace

absl::StatusOr<fs::path> BuildRunner(const EmittedRunner& runner, const fs::path& folder,
                                     Observer& observer) {
  constexpr size_t kLongestLog = 8000;
  fs::path program = folder / (runner.stem + "_runner");
  const fs::path sources = fs::absolute(folder);  // A relative path could look like a flag.
  const ScratchFolder scratch_folder(sources);
  const fs::path& scratch = scratch_folder.path();
  FOLDC_ASSIGN_OR_RETURN(const Words opencl_flags, ProvideOpenCl(scratch));
  FOLDC_RETURN_IF_ERROR(WriteFileAtomically(scratch / "main.cc", runner.main.text));

  Words command = EnvironmentWords("CXX");
  if (command.empty()) command = {"c++"};
  Append(command, {"-std=c++17", "-O2", "-pthread"});
  Append(command, EnvironmentWords("CXXFLAGS"));
  Append(command, {"-iquote", sources.string(), (sources / (runner.stem + ".cc")).string(),
                   (scratch / "main.cc").string(), "-o", (scratch / "program").string()});
  Append(command, EnvironmentWords("LDFLAGS"));
  Append(command, opencl_flags);
  FOLDC_ASSIGN_OR_RETURN(const int status, Spawn(command, scratch / "log"));
  FOLDC_ASSIGN_OR_RETURN(const Bytes log, MapFile(scratch / "log"));
  const std::string_view printed = absl::StripAsciiWhitespace(log.view().substr(0, kLongestLog));
  if (status != 0) {
    return WithSubject(
        WithRemedy(Invalid(command[0], " failed:\n", printed),
                   "it needs a C++17 compiler (CXX) and an OpenCL loader (Debian: "
                   "ocl-icd-libopencl1); the sources are written and can be built elsewhere"),
        program.string());
  }
  if (!printed.empty()) observer.Note(printed);
  FOLDC_ASSIGN_OR_RETURN(const Bytes built, MapFile(scratch / "program"));
  FOLDC_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(program));
  file.MakeExecutable();
  FOLDC_RETURN_IF_ERROR(file.Write(built));
  FOLDC_RETURN_IF_ERROR(file.Commit());
  return program;
}

}  // namespace foldc
