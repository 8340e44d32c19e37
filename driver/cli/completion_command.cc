// Scripts that complete commands, flags and their choices in a shell, made from the declarations.
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "driver/cli/commands.h"

namespace foldc::cli {
namespace {

// Keeps the flags that --help shows.
class FlagList : public Flags {
 public:
  explicit FlagList(const CommandEntry& entry) { entry.make()->Declare(*this); }

  void Add(const Flag& flag, bool& /*is_set*/) override { Keep(flag); }
  void Add(const Flag& flag, int64_t& /*number*/) override { Keep(flag); }
  void Add(const Flag& flag, double& /*number*/) override { Keep(flag); }
  void Add(const Flag& flag, std::string& /*text*/) override { Keep(flag); }
  void Add(const Flag& flag, std::optional<std::string>& /*text*/) override { Keep(flag); }
  void Add(const Flag& flag, std::vector<std::string>& /*list*/) override { Keep(flag); }
  void Refuse(const std::string& /*names*/, std::string /*instead*/) override {}
  void IdleIf(std::function<bool()> /*is_idle*/, std::string /*reason*/,
              const std::function<void()>& declare) override {
    declare();
  }

  // Each flag's first long name, and its choices between spaces.
  std::vector<std::pair<std::string, std::string>> flags = {{"--help", ""}};

 private:
  void Keep(const Flag& flag) {
    for (const std::string_view name : absl::StrSplit(flag.names, ',')) {
      if (!name.starts_with("--") || flag.help.empty()) continue;
      flags.emplace_back(name, absl::StrJoin(flag.choices, " "));
      return;
    }
  }
};

std::string BashScript() {
  std::string commands;
  std::string choices;
  std::string names;
  for (const CommandEntry& entry : AllCommands()) {
    absl::StrAppend(&commands, entry.name, " ");
    absl::StrAppend(&names, "    ", entry.name, ":*:-*) words='");
    const FlagList list(entry);
    for (const auto& [name, values] : list.flags) {
      absl::StrAppend(&names, name, " ");
      if (values.empty()) continue;
      absl::StrAppend(&choices, "    ", entry.name, ":", name, ":*) words='", values, "' ;;\n");
    }
    names += "' ;;\n";
  }
  return absl::StrCat(
      "_foldc() {\n  local word=${COMP_WORDS[COMP_CWORD]} words=\n"
      "  case ${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD-1]}:$word in\n",
      choices, names, "  esac\n  [ \"$COMP_CWORD\" != 1 ] || words='", commands,
      "--help --version'\n  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\n"
      "complete -o default -F _foldc foldc\n");
}

std::string FishScript() {
  std::string text;
  for (const CommandEntry& entry : AllCommands()) {
    absl::StrAppend(&text, "complete -c foldc -f -n __fish_use_subcommand -a ", entry.name, "\n");
    const FlagList list(entry);
    for (const auto& [name, values] : list.flags) {
      absl::StrAppend(&text, "complete -c foldc -n '__fish_seen_subcommand_from ", entry.name,
                      "' -l ", name.substr(2),
                      values.empty() ? "" : absl::StrCat(" -x -a '", values, "'"), "\n");
    }
  }
  return text;
}

class CompletionCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Add({.names = "shell",
               .help = "The shell",
               .required = true,
               .choices = {"bash", "zsh", "fish"}},
              shell_);
  }

  absl::Status Run(Console& console) override {
    if (shell_ == "zsh") console.Print("autoload -Uz bashcompinit && bashcompinit\n");
    console.Print(shell_ == "fish" ? FishScript() : BashScript());
    return absl::OkStatus();
  }

 private:
  std::string shell_;
};

}  // namespace

std::unique_ptr<Command> MakeCompletionCommand() { return std::make_unique<CompletionCommand>(); }

}  // namespace foldc::cli
