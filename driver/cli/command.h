// What a command is. To add one, give it a file in this folder and a row in commands.cc.
#ifndef FOLDC_DRIVER_CLI_COMMAND_H_
#define FOLDC_DRIVER_CLI_COMMAND_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "driver/cli/console.h"

namespace foldc::cli {

struct Flag {
  // "-o,--output" with any aliases; a name without dashes is a positional argument.
  std::string names;
  std::string value_name;  // "FILE"
  std::string help;        // Empty hides the flag from --help.
  bool required = false;
  bool value_is_optional = false;    // Given bare, text is "" and a list holds one "".
  std::vector<std::string> choices;  // If any, the only values allowed.
  double minimum = 0;                // Of a number.
};

// Binds flags to variables, which keep their values unless the flag is given.
class Flags {
 public:
  virtual ~Flags() = default;

  virtual void Add(const Flag& flag, bool& is_set) = 0;
  virtual void Add(const Flag& flag, int64_t& number) = 0;
  virtual void Add(const Flag& flag, double& number) = 0;
  virtual void Add(const Flag& flag, std::string& text) = 0;
  virtual void Add(const Flag& flag, std::optional<std::string>& text) = 0;
  // Takes several values after one flag, and may be repeated. A model's path ends the values.
  virtual void Add(const Flag& flag, std::vector<std::string>& list) = 0;

  // A peer's flag that foldc does not take. Whoever gives it is told what to do `instead`.
  virtual void Refuse(const std::string& names, std::string instead) = 0;

  // The flags that `declare` adds have no effect if `is_idle` holds once all are parsed. Whoever
  // gives one of them then is told the `reason`.
  virtual void IdleIf(std::function<bool()> is_idle, std::string reason,
                      const std::function<void()>& declare) = 0;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual void Declare(Flags& flags) = 0;
  // The program prints an error and exits with 2 for BadUsage, and with 1 for any other.
  virtual absl::Status Run(Console& console) = 0;
};

struct CommandEntry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Command> (*make)();
};

absl::Span<const CommandEntry> AllCommands();

// The whole program. Returns its exit status.
int RunCommandLine(absl::Span<const std::string> arguments);

}  // namespace foldc::cli

#endif  // FOLDC_DRIVER_CLI_COMMAND_H_
