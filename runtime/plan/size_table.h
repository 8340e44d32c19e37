#ifndef FOLDC_RUNTIME_PLAN_SIZE_TABLE_H_
#define FOLDC_RUNTIME_PLAN_SIZE_TABLE_H_

#include <string>
#include <utility>
#include <vector>

#include "runtime/plan/shapes.h"

namespace foldc::runtime {

// Of a size that waits for a late one. It is negative, and no arithmetic gives it.
inline constexpr int64_t kUnknownSize = INT64_MIN;

using SizeValues = std::vector<std::pair<SizeId, int64_t>>;

// The values of a signature's sizes in one call. What overflows stays at INT64_MAX or its negative.
class SizeTable {
 public:
  // The signature must outlive this.
  explicit SizeTable(const Signature& signature);

  // The shapes have passed CheckEachShape. The late sizes become unknown.
  void Evaluate(const InputShapes& shapes);
  // Fails if the shapes contradict each other, or fail one of the signature's checks.
  void CheckInputs(const InputShapes& shapes) const;

  // A value may be kUnknownSize.
  void SetLate(const SizeValues& values);
  // Whether any was known.
  bool ForgetLate();

  bool Passes(const SizeCheck& check) const { return (*this)[check.margin] >= 0; }
  void Require(const SizeCheck& check) const;

  int64_t operator[](SizeId size) const { return values_[static_cast<size_t>(size)]; }
  // -1 if they are unknown or negative.
  int64_t BytesOf(const Port& port) const;

 private:
  void ComputeFrom(size_t first);
  // `axis 1 of input "x" is 7`, for each axis that the size follows from.
  std::string DescribeRoots(SizeId size) const;

  const Signature* signature_;
  std::vector<int64_t> values_;
  size_t first_late_set_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_SIZE_TABLE_H_
