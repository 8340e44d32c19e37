// Prints the most likely classes of a picture.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "picture.h"
#include "resnet18.h"

namespace {

namespace resnet18 = foldc::resnet18;

constexpr resnet18::ShapeSet kShapes = resnet18::kShapeSets[0];
constexpr int kClassesShown = 5;

std::vector<float> Classify(const std::string& picture) {
  const auto side = static_cast<int>(kShapes.inputs.pixels.dims[1]);
  const std::vector<float> pixels = ReadCentreSquare(picture, side);
  std::vector<float> probabilities(kShapes.outputs.probabilities.elements);
  std::string error;
  const auto model = resnet18::Model::Create({}, error);
  if (!model || !model->Run({pixels}, {probabilities}, error)) throw std::runtime_error(error);
  return probabilities;
}

std::vector<std::string> ReadLabels(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) labels.push_back(line);
  if (labels.size() != kShapes.outputs.probabilities.elements) {
    throw std::runtime_error(path + " does not hold one label for each class");
  }
  return labels;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: classify LABELS.txt PICTURE.jpg");
  const std::vector<std::string> labels = ReadLabels(argv[1]);
  const std::vector<float> probabilities = Classify(argv[2]);
  std::vector<size_t> classes(labels.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::partial_sort(classes.begin(), classes.begin() + kClassesShown, classes.end(),
                    [&](size_t a, size_t b) { return probabilities[a] > probabilities[b]; });
  for (int i = 0; i < kClassesShown; ++i) {
    std::printf("%5.1f%%  %s\n", 100 * probabilities[classes[i]], labels[classes[i]].c_str());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
