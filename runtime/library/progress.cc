#include "runtime/library/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

namespace foldc::runtime {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

void Animate(const std::stop_token& stop, const std::string& activity) {
  constexpr int kPrefixWidth = 17;
  winsize size{};
  const int width =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > kPrefixWidth ? size.ws_col : 80;
  const auto start = std::chrono::steady_clock::now();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any tick;
  bool is_drawn = false;
  while (!tick.wait_for(lock, stop, std::chrono::milliseconds(is_drawn ? 200 : 500),
                        [&] { return stop.stop_requested(); })) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::fprintf(stderr, "%sfoldc: %5.1f s  %.*s", kEraseLine, elapsed.count(),
                 width - kPrefixWidth, activity.c_str());
    is_drawn = true;
  }
  if (is_drawn) std::fputs(kEraseLine, stderr);
}

}  // namespace

Progress::Progress(bool is_wanted, std::string activity) {
  const char* terminal = std::getenv("TERM");
  if (!is_wanted || isatty(STDERR_FILENO) == 0) return;
  if (terminal != nullptr && std::string_view(terminal) == "dumb") return;
  animation_ = std::jthread(Animate, std::move(activity));
}

}  // namespace foldc::runtime
