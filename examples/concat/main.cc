#include <array>
#include <iostream>
#include <string>

#include "tokens.h"

int main() {
  namespace tokens = foldc::tokens;
  const std::array<float, tokens::kShapeSets[0].inputs.patches.elements> patches{1, 2, 3, 4, 5, 6};
  std::array<float, tokens::kShapeSets[0].outputs.flat.elements> flat{};

  std::string error;
  const auto model = tokens::Model::Create({}, error);
  if (!model || !model->Run({patches}, {flat}, error)) {
    std::cerr << error << '\n';
    return 1;
  }
  for (const float value : flat) std::cout << value << ' ';
  std::cout << "on " << model->device_name() << '\n';
}
