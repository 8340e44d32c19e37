#include <iostream>
#include <string>

#include "scale.h"
#include "shift.h"

static_assert(foldc::scale::kShapeSetCount == 2);
static_assert(foldc::scale::kWeightsAreEmbedded && !foldc::shift::kWeightsAreEmbedded);

int main() {
  const float x[2] = {1, 2};
  float scaled[2] = {};
  float shifted[2] = {};
  std::string error;
  const auto scale = foldc::scale::Model::Create({}, error);
  const auto shift = foldc::shift::Model::Create({SHIFT_WEIGHTS}, error);
  if (!scale || !shift || !scale->Run({x}, {scaled}, error) ||
      !shift->Run({scaled}, {shifted}, error)) {
    std::cerr << error << '\n';
    return 1;
  }
  std::cout << shifted[0] << ' ' << shifted[1] << '\n';
}
