#include "runtime/library/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/opencl/loader.h"

namespace foldc::runtime {
namespace {

namespace fs = std::filesystem;

std::vector<char*> PointersTo(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The child must see the same devices, and the host may have found its loader by a search path of
// its own, as conda's Python does.
std::vector<std::string> ChildEnvironment() {
  constexpr std::string_view kPreload = "LD_PRELOAD=";
  std::vector<std::string> variables;
  std::string preload(kPreload);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).starts_with(kPreload)) {
      preload = std::string(*variable) + ":";
    } else {
      variables.emplace_back(*variable);
    }
  }
  const std::string loader = OpenClLibraryPath();
  variables.push_back(preload + (loader.find_first_of(" :") == std::string::npos ? loader : ""));
  return variables;
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::absolute(fs::temp_directory_path() / "foldc-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw Error("cannot make the folder " + name + ": " + std::strerror(errno));
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Outcome RunProcess(std::vector<std::string> words) {
  const TemporaryFolder folder;
  const fs::path output = folder.path() / "output";
  const fs::path errors = folder.path() / "errors";
  std::vector<std::string> variables = ChildEnvironment();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT,
                                   0600);
  pid_t child = 0;
  const int failure = posix_spawn(&child, words[0].c_str(), &actions, nullptr,
                                  PointersTo(words).data(), PointersTo(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error("cannot run " + words[0] + ": " + std::strerror(failure));
  int status = 0;
  pid_t waited = 0;
  do {
    waited = waitpid(child, &status, 0);
  } while (waited < 0 && errno == EINTR);
  if (WIFSIGNALED(status)) {
    throw Error(words[0] + " was ended by a signal: " + strsignal(WTERMSIG(status)));
  }
  Outcome outcome{WEXITSTATUS(status), std::string(FileContent(output).bytes()),
                  std::string(FileContent(errors).bytes())};
  // A host that ignores SIGCHLD gets no status. Every command prints something when it succeeds.
  if (waited < 0 && outcome.output.empty()) outcome.status = 1;
  return outcome;
}

std::string DefaultProgram() {
  const char* named = std::getenv("FOLDC_PROGRAM");
  if (named != nullptr && *named != '\0') return named;
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&DefaultProgram), &library);
  return fs::absolute(library.dli_fname).parent_path() / "../bin/foldc";
}

}  // namespace foldc::runtime
