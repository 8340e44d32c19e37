#include "runtime/plan/size_table.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

constexpr int64_t kHuge = INT64_MAX;

bool IsHuge(int64_t value) { return std::abs(value) == kHuge; }

int64_t SaturatedSum(int64_t a, int64_t b) {
  if (IsHuge(a) || IsHuge(b)) return IsHuge(a) ? a : b;
  return b > 0 ? std::min(a, kHuge - b) + b : std::max(a, -kHuge - b) + b;
}

int64_t SaturatedProduct(int64_t a, int64_t b) {
  const bool is_small = (std::abs(a) | std::abs(b)) <= INT32_MAX;  // Spares the division.
  if (is_small || b == 0 || std::abs(a) <= kHuge / std::abs(b)) return a * b;
  return (a < 0) == (b < 0) ? kHuge : -kHuge;
}

int64_t FlooredQuotient(int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (IsHuge(a)) return b > 0 ? a : -a;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

// A divisor that is out of range gives quotients of zero.
bool IsDivisor(int64_t divisor) { return divisor > 0 && divisor <= INT32_MAX; }

int64_t ShiftOf(int64_t divisor) {
  if (!IsDivisor(divisor)) return 31;
  int64_t shift = 0;
  while ((int64_t{1} << shift) < divisor) ++shift;
  return shift;
}

int64_t ReciprocalOf(int64_t divisor) {
  if (!IsDivisor(divisor)) return 0;
  return (((int64_t{1} << ShiftOf(divisor)) - divisor) << 32) / divisor + 1;
}

int OperandCount(Size::Kind kind) {
  using Kind = Size::Kind;
  if (kind == Kind::kNumber || kind == Kind::kInput || kind == Kind::kLate) return 0;
  return kind == Kind::kReciprocal || kind == Kind::kShift ? 1 : 2;
}

int64_t Computed(Size::Kind kind, int64_t a, int64_t b) {
  if (a == kUnknownSize || b == kUnknownSize) return kUnknownSize;
  switch (kind) {
    case Size::Kind::kAdd:
      return SaturatedSum(a, b);
    case Size::Kind::kMultiply:
      return SaturatedProduct(a, b);
    case Size::Kind::kDivide:
      return FlooredQuotient(a, b);
    case Size::Kind::kMin:
      return std::min(a, b);
    case Size::Kind::kMax:
      return std::max(a, b);
    case Size::Kind::kReciprocal:
      return ReciprocalOf(a);
    default:
      return ShiftOf(a);
  }
}

}  // namespace

SizeTable::SizeTable(const Signature& signature)
    : signature_(&signature),
      values_(signature.sizes.size(), kUnknownSize),
      first_late_set_(values_.size()) {}

void SizeTable::Evaluate(const InputShapes& shapes) {
  for (size_t index = 0; index < values_.size(); ++index) {
    const Size& size = signature_->sizes[index];
    if (size.kind == Size::Kind::kInput) {
      values_[index] = shapes[static_cast<size_t>(size.a)][static_cast<size_t>(size.b)];
    } else {
      values_[index] = size.kind == Size::Kind::kNumber ? std::max(size.a, -kHuge) : kUnknownSize;
    }
  }
  first_late_set_ = values_.size();
  ComputeFrom(0);
}

void SizeTable::ComputeFrom(size_t first) {
  for (size_t index = first; index < values_.size(); ++index) {
    const Size& size = signature_->sizes[index];
    const int operands = OperandCount(size.kind);
    if (operands == 0) continue;
    values_[index] = Computed(size.kind, values_[static_cast<size_t>(size.a)],
                              operands == 1 ? 0 : values_[static_cast<size_t>(size.b)]);
  }
}

void SizeTable::SetLate(const SizeValues& values) {
  if (values.empty()) return;
  const auto first = static_cast<size_t>(std::min_element(values.begin(), values.end())->first);
  for (const auto& [size, value] : values) values_[static_cast<size_t>(size)] = value;
  first_late_set_ = std::min(first_late_set_, first);
  ComputeFrom(first);
}

bool SizeTable::ForgetLate() {
  if (first_late_set_ == values_.size()) return false;
  for (size_t index = first_late_set_; index < values_.size(); ++index) {
    if (signature_->sizes[index].kind == Size::Kind::kLate) values_[index] = kUnknownSize;
  }
  ComputeFrom(std::exchange(first_late_set_, values_.size()));
  return true;
}

int64_t SizeTable::BytesOf(const Port& port) const {
  if (!IsFree(port)) return static_cast<int64_t>(port.bytes);
  for (const SizeId size : port.sizes) {
    if ((*this)[size] < 0) return -1;
  }
  return std::max<int64_t>((*this)[port.free_bytes], -1);
}

std::string SizeTable::DescribeRoots(SizeId size) const {
  std::vector<bool> is_needed(static_cast<size_t>(size) + 1);
  is_needed.back() = true;
  std::string text;
  bool follows_data = false;
  for (size_t index = is_needed.size(); index-- > 0;) {
    if (!is_needed[index]) continue;
    const Size& each = signature_->sizes[index];
    const auto a = static_cast<size_t>(each.a);
    const auto b = static_cast<size_t>(each.b);
    if (OperandCount(each.kind) > 0) is_needed[a] = true;
    if (OperandCount(each.kind) > 1) is_needed[b] = true;
    follows_data = follows_data || each.kind == Size::Kind::kLate;
    if (each.kind != Size::Kind::kInput) continue;
    text.insert(0, DescribeAxis(*signature_, a, b) + " is " + std::to_string(values_[index]) +
                       (text.empty() ? "" : ", and "));
  }
  if (!follows_data) return text;
  return text + (text.empty() ? "" : ", and ") + "the inputs' values decide a size";
}

void SizeTable::Require(const SizeCheck& check) const {
  if (Passes(check)) return;
  std::string message;
  for (size_t index = 0; index < std::max(check.text.size(), check.shown.size()); ++index) {
    if (index < check.text.size()) message += check.text[index];
    if (index < check.shown.size()) message += std::to_string((*this)[check.shown[index]]);
  }
  const std::string roots = DescribeRoots(check.margin);
  Fail(roots.empty() ? message : message + ", since " + roots);
}

void SizeTable::CheckInputs(const InputShapes& shapes) const {
  for (size_t input = 0; input < shapes.size(); ++input) {
    const std::vector<SizeId>& sizes = signature_->inputs[input].sizes;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if ((*this)[sizes[axis]] == shapes[input][axis]) continue;
      return Fail(DescribeAxis(*signature_, input, axis) + " is " +
                  std::to_string(shapes[input][axis]) + ", but must be " +
                  std::to_string((*this)[sizes[axis]]) + ", since " + DescribeRoots(sizes[axis]));
    }
  }
  for (const SizeCheck& check : signature_->checks) Require(check);
}

}  // namespace foldc::runtime
