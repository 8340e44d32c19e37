// The shapes of a call's inputs, and what is wrong with them.
#ifndef FOLDC_RUNTIME_PLAN_SHAPES_H_
#define FOLDC_RUNTIME_PLAN_SHAPES_H_

#include <string>
#include <vector>

#include "runtime/plan/plan.h"

namespace foldc::runtime {

// A view of the caller's shape.
struct Dims {
  const int64_t* dims = nullptr;
  size_t rank = 0;
};

using InputShapes = std::vector<std::vector<int64_t>>;

// Lets the shapes choose the signature.
inline constexpr size_t kAnySignature = ~size_t{0};

inline bool IsFree(const Port& port) { return !port.sizes.empty(); }
// Whether `given` has the port's rank, and each of its sizes that is not free.
bool HasPinnedSizes(const Port& port, const Dims& given);

// Ports are numbered inputs first, then outputs.
inline size_t PortCount(const Signature& signature) {
  return signature.inputs.size() + signature.outputs.size();
}
inline const Port& PortAt(const Signature& signature, size_t port) {
  const size_t inputs = signature.inputs.size();
  return port < inputs ? signature.inputs[port] : signature.outputs[port - inputs];
}

// In any signature.
bool IsFreeAnywhere(const Plan& plan, size_t port);
bool HasFreePorts(const Plan& plan);

// The ports of one side that are not state.
enum class PortSide : uint8_t { kInputs, kOutputs };
std::vector<size_t> CallerPorts(const Plan& plan, PortSide side);

// `input "x"`, `axis 1 ("length") of input "x"`, `[1,7]` and `[1,length]`.
std::string DescribePort(const Signature& signature, size_t port);
std::string DescribeAxis(const Signature& signature, size_t port, size_t axis);
std::string DimsText(const std::vector<int64_t>& shape);
std::string DimsText(const Port& port);

// Checks `signature`. For kAnySignature it gives the first whose ranks and pinned sizes the shapes
// have, or else the nearest.
size_t ChooseSignature(const Plan& plan, size_t signature, const Dims* shapes);

// Fails unless each input has its rank and pinned sizes, and stays within its bounds.
void CheckEachShape(const Signature& signature, const InputShapes& shapes);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_SHAPES_H_
