// A plan as two flat tables, which a C++ compiler reads much faster than nested initialisers. The
// format is private: a runner holds both its tables and this reader.
#ifndef FOLDC_RUNTIME_PLAN_CODEC_H_
#define FOLDC_RUNTIME_PLAN_CODEC_H_

#include <string_view>
#include <type_traits>

#include "runtime/plan/plan.h"

namespace foldc::runtime {

// Of the plan's fields and what they mean. A .foldc file states it, and older ones are still read:
// a field that a version adds goes under `if (each.version() >= N)`, and its default does as
// before.
inline constexpr uint64_t kPlanVersion = 2;

// Hands the fields of `part` that running needs to `each`, in order.
template <typename Part, typename Each>
void ForEachField(Part& part, Each& each) {
  using Plain = std::remove_const_t<Part>;
  if constexpr (std::is_same_v<Plain, Port>) {
    each(part.name, part.dtype, part.shape, part.bytes, part.sizes, part.size_names, part.typical,
         part.largest, part.free_bytes);
    if (each.version() >= 2) each(part.room);
  } else if constexpr (std::is_same_v<Plain, Size>) {
    each(part.kind, part.a, part.b);
  } else if constexpr (std::is_same_v<Plain, SizeCheck>) {
    each(part.margin, part.text, part.shown);
  } else if constexpr (std::is_same_v<Plain, StatePair>) {
    each(part.input, part.output, part.appends);
    if (each.version() >= 2) each(part.in_place, part.outer_axis);
  } else if constexpr (std::is_same_v<Plain, Block>) {
    each(part.allocation, part.bytes, part.first_step, part.last_step);
  } else if constexpr (std::is_same_v<Plain, Signature>) {
    each(part.inputs, part.outputs, part.sizes, part.checks);
  } else if constexpr (std::is_same_v<Plain, Allocation>) {
    each(part.kind, part.bytes, part.width, part.height);
  } else if constexpr (std::is_same_v<Plain, Pack::Axis>) {
    each(part.size, part.source_stride, part.target_stride);
  } else if constexpr (std::is_same_v<Plain, Pack>) {
    each(part.weight, part.source_offset, part.allocation, part.target_offset, part.element_bytes,
         part.convert, part.axes);
  } else if constexpr (std::is_same_v<Plain, Kernel>) {
    each(part.entry, part.pieces);
    if (each.version() >= 2) each(part.local_memory_bytes);
  } else if constexpr (std::is_same_v<Plain, Argument>) {
    each(part.kind, part.value);
  } else if constexpr (std::is_same_v<Plain, Step>) {
    each(part.kind, part.kernel, part.arguments, part.global, part.local, part.target,
         part.free_global, part.checks, part.label);
    if (each.version() >= 2) each(part.takes_smaller_groups, part.items_per_launch);
  } else if constexpr (std::is_same_v<Plain, Spare>) {
    each(part.signature, part.step, part.launches);
  } else if constexpr (std::is_same_v<Plain, std::array<uint64_t, 3>>) {
    each(part[0], part[1], part[2]);
  } else if constexpr (std::is_same_v<Plain, Chain::Link>) {
    each(part.step, part.words);
  } else if constexpr (std::is_same_v<Plain, Chain>) {
    each(part.signature, part.first, part.end, part.kernel, part.group_size, part.table_words,
         part.most_groups, part.memories, part.links);
  } else if constexpr (std::is_same_v<Plain, Requirements>) {
    each(part.features, part.names);
  } else if constexpr (std::is_same_v<Plain, Schedule>) {
    each(part.target, part.family, part.needs, part.local_memory_bytes, part.parameter_bytes,
         part.needs_double, part.build_options, part.prelude, part.kernels, part.allocations,
         part.packs, part.setup, part.steps, part.blocks);
    if (each.version() >= 2) {
      each(part.chains, part.spares, part.needs_long, part.images_are_optional,
           part.uses_sub_groups);
    }
  } else if constexpr (std::is_same_v<Plain, Plan>) {
    each(part.signatures, part.state, part.weight_bytes, part.sources, part.schedules);
  } else {
    Plain::Fields(part, each);
  }
}

// Walks lists and structs down to strings and numbers, which `Format` stores.
template <typename Format>
class FieldWriter {
 public:
  explicit FieldWriter(Format& format, uint64_t version = kPlanVersion)
      : format_(format), version_(version) {}

  uint64_t version() const { return version_; }

  template <typename... Fields>
  void operator()(const Fields&... fields) {
    (Write(fields), ...);
  }

 private:
  void Write(const std::string& text) { format_.PutText(text); }

  template <typename Item>
  void Write(const std::vector<Item>& list) {
    Write(list.size());
    for (const Item& item : list) Write(item);
  }

  template <typename Field>
  void Write(const Field& field) {
    if constexpr (std::is_class_v<Field>) {
      Format::Walk(field, *this);
    } else {
      static_assert(!std::is_floating_point_v<Field>);
      format_.PutNumber(static_cast<int64_t>(field));
    }
  }

  Format& format_;
  uint64_t version_;
};

// A number stands for itself, a string for its index, and a list for its size and then its items.
class PlanReader {
 public:
  PlanReader(const int64_t* numbers, const std::string_view* strings)
      : numbers_(numbers), strings_(strings) {}

  static constexpr uint64_t version() { return kPlanVersion; }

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

template <typename Whole = Plan>
Whole ReadPlan(const int64_t* numbers, const std::string_view* strings) {
  Whole whole;
  PlanReader(numbers, strings)(whole);
  return whole;
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_CODEC_H_
