#include "driver/cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_format.h"
#include "compiler/base/status.h"

namespace foldc::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool IsTerminal(int descriptor) { return isatty(descriptor) != 0 && Environment("TERM") != "dumb"; }

bool WantsColour(int descriptor) {
  return IsTerminal(descriptor) && Environment("NO_COLOR").empty();
}

std::string Painted(bool enabled, Colour colour, std::string_view text) {
  if (!enabled) return std::string(text);
  return absl::StrCat("\x1b[", static_cast<int>(colour), "m", text, "\x1b[0m");
}

bool Write(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Console::Console()
    : colour_results_(WantsColour(STDOUT_FILENO)),
      colour_messages_(WantsColour(STDERR_FILENO)),
      shows_progress_(IsTerminal(STDERR_FILENO)) {}

Console::~Console() {
  animation_ = {};
  EraseProgress();
}

void Console::Progress(std::string_view activity, int64_t done, int64_t total) {
  if (!shows_progress_) return;
  const std::scoped_lock lock(mutex_);
  progress_ = activity;
  if (total > 0) {
    constexpr int64_t kWidth = 20;
    const int64_t filled = std::clamp<int64_t>(kWidth * done / total, 0, kWidth);
    absl::StrAppend(&progress_, " [", std::string(filled, '#'), std::string(kWidth - filled, ' '),
                    "] ", done, "/", total);
  }
  if (!animation_.joinable()) {
    animation_ = std::jthread([this](const std::stop_token& stop) { Animate(stop); });
  }
}

// Work that ends before the first tick draws nothing.
void Console::Animate(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!tick_.wait_for(lock, stop, std::chrono::milliseconds(200),
                         [&] { return stop.stop_requested(); })) {
    if (progress_.empty()) continue;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    const std::string line = absl::StrFormat("%5.1f s  %s", elapsed.count(), progress_);
    Write(stderr, absl::StrCat(kEraseLine, line.substr(0, TerminalWidth() - 1)));
    progress_is_drawn_ = true;
  }
}

void Console::EraseProgress() {
  if (progress_is_drawn_) Write(stderr, kEraseLine);
  progress_is_drawn_ = false;
}

void Console::Report(Colour colour, std::string_view label, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  EraseProgress();
  Write(stderr, absl::StrCat(Painted(colour_messages_, colour, label), " ", text, "\n"));
}

void Console::Note(std::string_view text) { Report(Colour::kYellow, "note:", text); }

void Console::Error(const absl::Status& status) {
  Print("");
  Report(Colour::kRed, "error:", FormatError(status));
}

void Console::Print(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  progress_.clear();
  EraseProgress();
  output_failed_ |= !Write(stdout, text);
}

std::string Console::Paint(Colour colour, std::string_view text) const {
  return Painted(colour_results_, colour, text);
}

absl::Status Console::CheckOutput() const {
  return output_failed_ ? absl::DataLossError("cannot write to standard output") : absl::OkStatus();
}

}  // namespace foldc::cli
