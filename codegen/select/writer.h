#ifndef FOLDC_CODEGEN_SELECT_WRITER_H_
#define FOLDC_CODEGEN_SELECT_WRITER_H_

#include <optional>
#include <string>
#include <vector>

#include "codegen/select/task.h"

namespace foldc {

struct Assignment {
  std::string target;
  Expr value;
};

// target[0] = values[0], target[1] = values[1], ...
std::vector<Assignment> AssignEach(std::string_view target, ExprSpan values);

// Consecutive elements that lie in memory just as a kernel wants them.
struct Run {
  FieldId field;
  Expr address;
  Expr guard;
};

// Writes the text that specialises a template: #defines, and accessors, which are functions made
// from a stage's expressions. A template calls one as NAME(accessor)(ARGS, ...).
class KernelWriter {
 public:
  KernelWriter(const Selection& selection, Task& task) : selection_(selection), task_(task) {}

  void Define(std::string_view name, std::string_view value);
  // A free size becomes a parameter, which `#if` cannot test.
  void Define(std::string_view name, const Dim& value) {
    Define(name, value.is_number() ? value.ToString() : NameOf({value}));
  }
  void Define(std::string_view name, int64_t value) { Define(name, absl::StrCat(value)); }

  // All values are computed before any is assigned or stored. Neighbouring loads and stores with
  // the same guard become vectors.
  void AddAccessor(std::string_view name, std::string_view parameters,
                   std::vector<Assignment> assignments, std::vector<Store> stores = {}) {
    Write(name, absl::StrCat("PARAMS, ", parameters), std::move(assignments), std::move(stores));
  }
  // An accessor that touches no field, and is called without ARGS.
  void AddFunction(std::string_view name, std::string_view parameters,
                   std::vector<Assignment> assignments) {
    Write(name, parameters, std::move(assignments), {});
  }

  // Guards later accessors' vector stores without branches, so that the loads of a whole sequence
  // of calls can be in flight together.
  void PredicateStores() { predicates_stores_ = true; }

  // Nothing unless `lanes` are plain loads of one aligned run.
  std::optional<Run> FindRun(ExprSpan lanes) const;
  // The typed pointer to a field, for a template to use directly.
  std::string PointerTo(FieldId id);
  // The same as a pointer to uchar.
  std::string AddressOfBytes(FieldId id, bool written);

  void Finish(std::string family, std::string template_file);

 private:
  void Write(std::string_view name, std::string_view parameters,
             std::vector<Assignment> assignments, std::vector<Store> stores);
  int SlotOf(FieldId field);
  std::string NameOf(const SizeUse& use);
  int64_t StartOf(FieldId field, int64_t offered);
  void DefineAccessorArguments();
  // Of the parameter for an access, as plain memory or with the field's type.
  std::string ParameterType(int slot, bool is_typed) const;
  int ImagesBefore(int slot) const;
  void DefineTexelAccess(int slot);
  // Replaces loads by reads of memory.
  Substitution Addressing() const;

  const Selection& selection_;
  Task& task_;
  std::set<FieldId> started_;  // Those whose start is settled.
  std::string defines_;
  std::string accessors_;
  bool predicates_stores_ = false;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_WRITER_H_
