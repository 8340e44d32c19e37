#ifndef FOLDC_TESTS_PRECOMPILED_H_
#define FOLDC_TESTS_PRECOMPILED_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "cmake/precompiled.h"

#endif  // FOLDC_TESTS_PRECOMPILED_H_
