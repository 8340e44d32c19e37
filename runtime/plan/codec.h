// A plan as two flat tables, which a C++ compiler reads much faster than nested initialisers. The
// format is private: a runner holds both its tables and this reader.
#ifndef FOLDC_RUNTIME_PLAN_CODEC_H_
#define FOLDC_RUNTIME_PLAN_CODEC_H_

#include <string_view>
#include <type_traits>

#include "runtime/plan/plan.h"

namespace foldc::runtime {

// Hands the fields of `part` that running needs to `each`, in order.
template <typename Part, typename Each>
void ForEachField(Part& part, Each& each) {
  using Plain = std::remove_const_t<Part>;
  if constexpr (std::is_same_v<Plain, Port>) {
    each(part.name, part.dtype, part.shape, part.bytes);
  } else if constexpr (std::is_same_v<Plain, Signature>) {
    each(part.inputs, part.outputs);
  } else if constexpr (std::is_same_v<Plain, Allocation>) {
    each(part.kind, part.bytes, part.width, part.height);
  } else if constexpr (std::is_same_v<Plain, Pack::Axis>) {
    each(part.size, part.source_stride, part.target_stride);
  } else if constexpr (std::is_same_v<Plain, Pack>) {
    each(part.weight, part.source_offset, part.allocation, part.target_offset, part.element_bytes,
         part.convert, part.axes);
  } else if constexpr (std::is_same_v<Plain, Kernel>) {
    each(part.entry, part.pieces);
  } else if constexpr (std::is_same_v<Plain, Argument>) {
    each(part.kind, part.value);
  } else if constexpr (std::is_same_v<Plain, Step>) {
    each(part.kind, part.kernel, part.arguments, part.global, part.local, part.target, part.label);
  } else if constexpr (std::is_same_v<Plain, std::array<uint64_t, 3>>) {
    each(part[0], part[1], part[2]);
  } else if constexpr (std::is_same_v<Plain, Schedule>) {
    each(part.device_class, part.local_memory_bytes, part.parameter_bytes, part.needs_double,
         part.needs_hopper, part.build_options, part.prelude, part.kernels, part.allocations,
         part.packs, part.steps);
  } else {
    each(part.signatures, part.weight_bytes, part.sources, part.schedules);
  }
}

// A number stands for itself, a string for its index, and a list for its size and then its items.
class PlanReader {
 public:
  PlanReader(const int64_t* numbers, const std::string_view* strings)
      : numbers_(numbers), strings_(strings) {}

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (Read(fields), ...);
  }

 private:
  void Read(std::string& text) { text = strings_[*numbers_++]; }

  template <typename Item>
  void Read(std::vector<Item>& list) {
    list = std::vector<Item>(static_cast<size_t>(*numbers_++));
    for (Item& item : list) Read(item);
  }

  template <typename Field>
  void Read(Field& field) {
    if constexpr (std::is_class_v<Field>) {
      ForEachField(field, *this);
    } else {
      field = static_cast<Field>(*numbers_++);
    }
  }

  const int64_t* numbers_;
  const std::string_view* strings_;
};

inline Plan ReadPlan(const int64_t* numbers, const std::string_view* strings) {
  Plan plan;
  PlanReader(numbers, strings)(plan);
  return plan;
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_CODEC_H_
