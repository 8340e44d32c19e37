#include "runtime/plan/shapes.h"

#include <algorithm>

#include "runtime/base/error.h"

namespace foldc::runtime {

bool HasPinnedSizes(const Port& port, const Dims& given) {
  return std::equal(port.shape.begin(), port.shape.end(), given.dims, given.dims + given.rank,
                    [](int64_t pinned, int64_t size) { return pinned < 0 || pinned == size; });
}

bool IsFreeAnywhere(const Plan& plan, size_t port) {
  return std::any_of(plan.signatures.begin(), plan.signatures.end(),
                     [&](const Signature& signature) { return IsFree(PortAt(signature, port)); });
}

bool HasFreePorts(const Plan& plan) {
  for (size_t port = 0; port < PortCount(plan.signatures.at(0)); ++port) {
    if (IsFreeAnywhere(plan, port)) return true;
  }
  return false;
}

std::vector<size_t> CallerPorts(const Plan& plan, PortSide side) {
  const size_t input_count = plan.signatures.at(0).inputs.size();
  std::vector<bool> is_state(PortCount(plan.signatures[0]));
  for (const StatePair& pair : plan.state) {
    is_state.at(pair.input) = true;
    is_state.at(input_count + pair.output) = true;
  }
  std::vector<size_t> ports;
  for (size_t port = 0; port < is_state.size(); ++port) {
    if (!is_state[port] && (port < input_count) == (side == PortSide::kInputs))
      ports.push_back(port);
  }
  return ports;
}

std::string DescribePort(const Signature& signature, size_t port) {
  return (port < signature.inputs.size() ? "input \"" : "output \"") +
         PortAt(signature, port).name + "\"";
}

std::string DescribeAxis(const Signature& signature, size_t port, size_t axis) {
  const std::vector<std::string>& names = PortAt(signature, port).size_names;
  const bool is_named = axis < names.size() && !names[axis].empty();
  return "axis " + std::to_string(axis) + (is_named ? " (\"" + names[axis] + "\")" : "") + " of " +
         DescribePort(signature, port);
}

std::string DimsText(const std::vector<int64_t>& shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ",") + std::to_string(size);
  return "[" + text + "]";
}

std::string DimsText(const Port& port) {
  std::string text;
  for (size_t axis = 0; axis < port.shape.size(); ++axis) {
    if (axis > 0) text += ",";
    if (port.shape[axis] >= 0) {
      text += std::to_string(port.shape[axis]);
    } else {
      text += port.size_names[axis].empty() ? "?" : port.size_names[axis];
    }
  }
  return "[" + text + "]";
}

size_t ChooseSignature(const Plan& plan, size_t signature, const Dims* shapes) {
  if (signature < plan.signatures.size()) return signature;
  if (signature != kAnySignature) {
    return Fail<size_t>("there is no shape set " + std::to_string(signature) + "; the model has " +
                        std::to_string(plan.signatures.size()));
  }
  size_t best = 0;
  size_t most_fits = 0;
  for (size_t each = 0; shapes != nullptr && each < plan.signatures.size(); ++each) {
    const std::vector<Port>& inputs = plan.signatures[each].inputs;
    size_t fits = 0;
    for (size_t input = 0; input < inputs.size(); ++input) {
      if (shapes[input].dims != nullptr && HasPinnedSizes(inputs[input], shapes[input])) ++fits;
    }
    if (fits > most_fits) best = each;
    most_fits = std::max(most_fits, fits);
  }
  return best;
}

void CheckEachShape(const Signature& signature, const InputShapes& shapes) {
  for (size_t input = 0; input < shapes.size(); ++input) {
    const Port& port = signature.inputs[input];
    const std::vector<int64_t>& shape = shapes[input];
    if (!HasPinnedSizes(port, {shape.data(), shape.size()})) {
      return Fail(DescribePort(signature, input) + " has shape " + DimsText(shape) +
                  ", but the model takes " + DimsText(port));
    }
    for (size_t axis = 0; axis < port.largest.size(); ++axis) {
      const int64_t largest = port.largest[axis];
      if (shape[axis] >= 0 && (largest < 0 || shape[axis] <= largest)) continue;
      return Fail(DescribeAxis(signature, input, axis) + " is " + std::to_string(shape[axis]) +
                  (shape[axis] < 0 ? ", but no size is negative"
                                   : ", but the model was compiled for at most " +
                                         std::to_string(largest) + "; raise the bound of --dim"));
    }
  }
}

}  // namespace foldc::runtime
