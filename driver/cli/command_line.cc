// The only source that includes CLI11, which is slow to compile.
#include <fnmatch.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <csignal>
#include <exception>
#include <filesystem>
#include <new>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "compiler/base/file_watch.h"
#include "driver/cli/command.h"
#include "driver/common/usage.h"

namespace foldc::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

class ParserFlags : public Flags {
 public:
  ParserFlags(CLI::App& app, absl::Span<const std::string> arguments)
      : app_(app), arguments_(arguments) {}

  void Add(const Flag& flag, bool& is_set) override {
    Describe(flag, *app_.add_flag_callback(flag.names, [&is_set] { is_set = true; }));
  }
  void Add(const Flag& flag, int64_t& number) override { AddNumber(flag, number); }
  void Add(const Flag& flag, double& number) override { AddNumber(flag, number); }
  void Add(const Flag& flag, std::string& text) override { AddText(flag, text); }
  void Add(const Flag& flag, std::optional<std::string>& text) override { AddText(flag, text); }

  void Add(const Flag& flag, std::vector<std::string>& list) override {
    CLI::Option* option = app_.add_option(flag.names, [&list](const CLI::results_t& values) {
      list.insert(list.end(), values.begin(), values.end());
      return true;
    });
    option->expected(flag.value_is_optional ? 0 : 1, CLI::detail::expected_max_vector_size);
    option->allow_extra_args()->take_all();
    if (!flag.choices.empty()) option->delimiter(',');
    Describe(flag, *option);
  }

  // Names may have wildcards, so only those that are given are declared.
  void Refuse(const std::string& names, std::string instead) override {
    const std::vector<std::string> patterns = absl::StrSplit(names, ',');
    for (const std::string& argument : arguments_) {
      const std::string name = argument.substr(0, argument.find('='));
      const auto fits = [&](const std::string& each) {
        return fnmatch(each.c_str(), name.c_str(), 0) == 0;
      };
      if (std::ranges::none_of(patterns, fits) || !CLI::detail::valid_name_string(name.substr(2)) ||
          name.find_first_of(", ") != std::string::npos ||
          app_.get_option_no_throw(name) != nullptr) {
        continue;
      }
      const auto refuse = [name, instead](const CLI::results_t& /*values*/) -> bool {
        throw CLI::ValidationError(absl::StrCat("foldc does not take ", name, ": ", instead));
      };
      app_.add_option(name, refuse)
          ->expected(0, CLI::detail::expected_max_vector_size)
          ->allow_extra_args()
          ->take_all()
          ->group("");
    }
  }

  void IdleIf(std::function<bool()> is_idle, std::string reason,
              const std::function<void()>& declare) override {
    const size_t first = app_.get_options().size();
    declare();
    const std::vector<CLI::Option*> options = app_.get_options();
    for (size_t i = first; i < options.size(); ++i) idle_.push_back({options[i], is_idle, reason});
  }

  void NoteIdle(absl::Span<const std::string> arguments, Console& console) const {
    std::set<std::string> noted;
    for (const std::string& argument : arguments) {
      const std::string name = argument.substr(0, argument.find('='));
      for (const Idle& idle : idle_) {
        if (name.starts_with('-') && idle.option->count() > 0 && idle.option->check_name(name) &&
            idle.holds() && noted.insert(name).second) {
          console.Note(absl::StrCat(name, " has no effect: ", idle.reason));
        }
      }
    }
  }

 private:
  struct Idle {
    const CLI::Option* option;
    std::function<bool()> holds;
    std::string reason;
  };

  template <typename Text>
  void AddText(const Flag& flag, Text& text) {
    CLI::Option* option = app_.add_option(flag.names, [&text](const CLI::results_t& values) {
      text = values.back();
      return true;
    });
    option->expected(flag.value_is_optional ? 0 : 1, 1);
    Describe(flag, *option);
  }

  template <typename Number>
  void AddNumber(const Flag& flag, Number& number) {
    const auto parse = [&number, minimum = flag.minimum](const CLI::results_t& values) {
      return CLI::detail::lexical_cast(values.back(), number) &&
             static_cast<double>(number) >= minimum;
    };
    Describe(flag, *app_.add_option(flag.names, parse));
  }

  static void Describe(const Flag& flag, CLI::Option& option) {
    option.description(flag.help)->type_name(flag.value_name)->required(flag.required);
    if (flag.help.empty()) option.group("");
    if (flag.choices.empty()) return;
    option.check(CLI::IsMember(flag.choices).description(""))
        ->type_name(absl::StrJoin(flag.choices, "|"));
  }

  CLI::App& app_;
  absl::Span<const std::string> arguments_;
  std::vector<Idle> idle_;
};

bool NamesAModel(std::string_view argument) {
  return argument.ends_with(".onnx") || argument.ends_with(".onnxtxt") ||
         argument.ends_with(".foldc");
}

// In `--input-shape x:1,3 model.onnx -o out.onnx` the list must not swallow the model: "--" ends
// it.
std::vector<std::string> EndListsAtModels(const CLI::App& app,
                                          absl::Span<const std::string> arguments) {
  const CLI::App* command = arguments.empty() ? nullptr : app.get_subcommand_no_throw(arguments[0]);
  std::vector<std::string> result;
  bool in_list = false;
  for (const std::string& argument : arguments) {
    if (command != nullptr && argument.starts_with('-')) {
      const CLI::Option* option =
          command->get_option_no_throw(argument.substr(0, argument.find('=')));
      in_list = option != nullptr && option->get_allow_extra_args();
    } else if (in_list && NamesAModel(argument)) {
      result.emplace_back("--");
      in_list = false;
    }
    result.push_back(argument);
  }
  return result;
}

// onnxslim spells `compare A B` as `--inspect A B`.
std::vector<std::string> WithComparisonSpelledOut(absl::Span<const std::string> arguments) {
  std::vector<std::string> models(arguments.begin(), arguments.end());
  const auto is_model = [](const std::string& word) {
    std::error_code missing;
    return NamesAModel(word) && std::filesystem::exists(word, missing);
  };
  const bool inspects =
      !models.empty() &&
      (models[0] == "inspect" || (models[0] == "optimize" && std::erase(models, "--inspect") > 0));
  if (!inspects || models.size() < 3 || !std::all_of(models.begin() + 1, models.end(), is_model)) {
    return {arguments.begin(), arguments.end()};
  }
  models[0] = "compare";
  return models;
}

// onnxsim has a switch for each conversion.
std::vector<std::string> WithConversionsSpelledOut(std::vector<std::string> arguments) {
  constexpr auto kSwitches = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"--fp16-quantize", "--dtype=fp16"},
      {"--weight-only-quantize", "--quantize-weights=int8 --block-size=0"},
      {"--weight-only-quantize-int8-block", "--quantize-weights=int8 --block-size=32"},
      {"--weight-only-quantize-int4", "--quantize-weights=int4"},
  });
  if (arguments.empty() || arguments[0] != "optimize") return arguments;
  for (const auto& [theirs, ours] : kSwitches) {
    const auto given = std::ranges::find(arguments, theirs);
    if (given == arguments.end()) continue;
    const std::vector<std::string> flags = absl::StrSplit(ours, ' ');
    arguments.insert(arguments.erase(given), flags.begin(), flags.end());
  }
  return arguments;
}

int Finish(const absl::Status& outcome, Console& console) {
  // A file that changed is the cause of whatever else went wrong.
  absl::Status status = CheckMappedFiles();
  status.Update(outcome);
  if (status.ok()) return 0;
  console.Error(status);
  return IsBadUsage(status) ? kBadUsage : kFailed;
}

absl::Status RunGuarded(Command& command, Console& console) {
  try {
    FOLDC_RETURN_IF_ERROR(command.Run(console));
    return console.CheckOutput();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

absl::Status UsageError(const CLI::App& app, absl::Span<const std::string> arguments,
                        std::string_view cause) {
  if (!app.get_subcommands().empty()) {
    return WithRemedy(BadUsage(cause),
                      absl::StrCat("see foldc ", app.get_subcommands()[0]->get_name(), " --help"));
  }
  std::string remedy = "give one of the commands";
  for (const CommandEntry& entry : AllCommands()) absl::StrAppend(&remedy, " ", entry.name, ",");
  absl::StrAppend(&remedy, " or see foldc --help");
  if (arguments.empty()) return WithRemedy(BadUsage("no command given"), remedy);
  return WithRemedy(BadUsage(Quoted(arguments[0]), " is not a command"), remedy);
}

}  // namespace

int RunCommandLine(absl::Span<const std::string> arguments) {
  WatchMappedFiles();
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);  // The write fails instead, and says why.
  CLI::App app("Folds an ONNX model's constants, and compiles the rest for OpenCL.", "foldc");
  app.set_version_flag("-v,--version", "foldc " FOLDC_VERSION);
  app.require_subcommand(1);
  const std::vector<std::string> spelled =
      WithConversionsSpelledOut(WithComparisonSpelledOut(arguments));
  std::vector<std::tuple<const CLI::App*, ParserFlags, std::unique_ptr<Command>>> commands;
  // Declaring the flags of every command would take a tenth of a short run.
  const auto is_asked_for = [&](const CommandEntry& entry) {
    return std::ranges::count(spelled, entry.name) > 0;
  };
  for (const CommandEntry& entry : AllCommands()) {
    CLI::App* parser = app.add_subcommand(std::string(entry.name), std::string(entry.summary));
    if (!is_asked_for(entry)) continue;
    parser->set_version_flag("-v,--version", "foldc " FOLDC_VERSION)->group("");
    ParserFlags flags(*parser, spelled);
    std::unique_ptr<Command> command = entry.make();
    command->Declare(flags);
    commands.emplace_back(parser, std::move(flags), std::move(command));
  }

  Console console;
  try {
    std::vector<std::string> reversed = EndListsAtModels(app, spelled);
    std::ranges::reverse(reversed);
    app.parse(reversed);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return Finish(UsageError(app, arguments, error.what()), console);
  }
  for (const auto& [parser, flags, command] : commands) {
    if (!parser->parsed()) continue;
    flags.NoteIdle(arguments, console);
    return Finish(RunGuarded(*command, console), console);
  }
  return kBadUsage;
}

}  // namespace foldc::cli
