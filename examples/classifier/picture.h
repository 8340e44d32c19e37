#ifndef FOLDC_EXAMPLES_CLASSIFIER_PICTURE_H_
#define FOLDC_EXAMPLES_CLASSIFIER_PICTURE_H_

#include <string>
#include <vector>

// The centre square of a JPEG file, scaled to `side` by `side` RGB pixels. Throws on failure.
std::vector<float> ReadCentreSquare(const std::string& path, int side);

#endif  // FOLDC_EXAMPLES_CLASSIFIER_PICTURE_H_
