#ifndef FOLDC_DRIVER_CLI_CONSOLE_H_
#define FOLDC_DRIVER_CLI_CONSOLE_H_

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "absl/status/status.h"
#include "driver/common/observer.h"

namespace foldc::cli {

enum class Colour : uint8_t { kBold = 1, kDim = 2, kRed = 31, kGreen = 32, kYellow = 33 };

// Results go to standard output; notes, errors and, on a terminal, progress to standard error.
class Console : public Observer {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override;

  void Progress(std::string_view activity, int64_t done, int64_t total) override;
  void Note(std::string_view text) override;
  void Error(const absl::Status& status);

  // Writes `text` as it is, and ends the progress display.
  void Print(std::string_view text);
  // For Print. Plain text unless standard output is a terminal and NO_COLOR is unset.
  std::string Paint(Colour colour, std::string_view text) const;
  // Fails if a result could not be written.
  absl::Status CheckOutput() const;

 private:
  void Animate(const std::stop_token& stop);
  void EraseProgress();
  void Report(Colour colour, std::string_view label, std::string_view text);

  bool colour_results_;
  bool colour_messages_;
  bool shows_progress_;
  bool output_failed_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::condition_variable_any tick_;
  std::string progress_;
  bool progress_is_drawn_ = false;
  std::jthread animation_;
};

}  // namespace foldc::cli

#endif  // FOLDC_DRIVER_CLI_CONSOLE_H_
