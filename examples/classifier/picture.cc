#include "picture.h"

#include <turbojpeg.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <memory>
#include <stdexcept>

namespace {

constexpr int kChannels = 3;

struct Picture {
  int width = 0;
  int height = 0;
  std::vector<unsigned char> rgb;
};

Picture ReadJpeg(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path);
  const std::vector<unsigned char> jpeg(std::istreambuf_iterator<char>(file), {});
  const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    if (status != 0) throw std::runtime_error(path + ": " + tjGetErrorStr2(decoder.get()));
  };
  Picture picture;
  int subsampling = 0;
  int colour_space = 0;
  check(tjDecompressHeader3(decoder.get(), jpeg.data(), jpeg.size(), &picture.width,
                            &picture.height, &subsampling, &colour_space));
  picture.rgb.resize(size_t{kChannels} * picture.width * picture.height);
  check(tjDecompress2(decoder.get(), jpeg.data(), jpeg.size(), picture.rgb.data(), picture.width, 0,
                      picture.height, TJPF_RGB, 0));
  return picture;
}

float MeanOfSquare(const Picture& picture, int left, int top, int side, int channel) {
  float sum = 0;
  for (int y = top; y < top + side; ++y) {
    const unsigned char* row = &picture.rgb[size_t{kChannels} * y * picture.width];
    for (int x = left; x < left + side; ++x)
      sum += static_cast<float>(row[x * kChannels + channel]);
  }
  return sum / static_cast<float>(side * side);
}

}  // namespace

std::vector<float> ReadCentreSquare(const std::string& path, int side) {
  const Picture picture = ReadJpeg(path);
  const int square = std::min(picture.width, picture.height);
  const int cell = std::max(square / side, 1);
  std::vector<float> pixels;
  for (int y = 0; y < side; ++y) {
    const int top = (picture.height - square) / 2 + y * square / side;
    for (int x = 0; x < side; ++x) {
      const int left = (picture.width - square) / 2 + x * square / side;
      for (int channel = 0; channel < kChannels; ++channel) {
        pixels.push_back(MeanOfSquare(picture, left, top, cell, channel));
      }
    }
  }
  return pixels;
}
