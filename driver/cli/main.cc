#include <string>
#include <vector>

#include "driver/cli/command.h"

int main(int argc, char** argv) {
  return foldc::cli::RunCommandLine(std::vector<std::string>(argv + 1, argv + argc));
}
