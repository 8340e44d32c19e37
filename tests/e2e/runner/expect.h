// For programs that use runners: a failed expectation prints its line and exits with 1.
#ifndef FOLDC_TESTS_E2E_RUNNER_EXPECT_H_
#define FOLDC_TESTS_E2E_RUNNER_EXPECT_H_

#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

using Floats = std::vector<float>;

inline thread_local std::string error;

inline void Expect(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d; the last error is: %s\n", line, error.c_str());
  std::exit(1);
}
#define EXPECT(...) Expect(static_cast<bool>(__VA_ARGS__), __LINE__)

inline bool ErrorHas(const char* text) { return error.find(text) != std::string::npos; }

inline cl_mem Buffer(cl_context context, Floats values) {
  return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float), values.data(),
                        nullptr);
}

inline Floats Read(cl_command_queue queue, cl_mem buffer, size_t count) {
  Floats values(count);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof(float), values.data(), 0, nullptr,
                      nullptr);
  return values;
}

#endif  // FOLDC_TESTS_E2E_RUNNER_EXPECT_H_
