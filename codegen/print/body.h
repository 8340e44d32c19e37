#ifndef FOLDC_CODEGEN_PRINT_BODY_H_
#define FOLDC_CODEGEN_PRINT_BODY_H_

#include <map>
#include <string>
#include <vector>

#include "codegen/ir/pipeline.h"

namespace foldc {

// What a kernel is given of a free size. The last two are for dividing by it.
struct SizeUse {
  enum class Form : uint8_t { kValue, kReciprocal, kShift };
  bool operator==(const SizeUse&) const = default;

  Dim size;
  Form form = Form::kValue;
};

// Prints the statements of one accessor. Its expressions have reads and texels, but no loads.
class AccessorBody {
 public:
  // `pointer_of` names a field's parameter. `start_of` says which element that points to, and may
  // take the one that it is offered.
  AccessorBody(const Pipeline& pipeline, int max_vector_bytes,
               std::function<std::string(FieldId)> pointer_of,
               std::function<int64_t(FieldId, int64_t)> start_of,
               std::function<std::string(const SizeUse&)> size_name)
      : pipeline_(pipeline),
        max_vector_bytes_(max_vector_bytes),
        pointer_of_(std::move(pointer_of)),
        start_of_(std::move(start_of)),
        size_name_(std::move(size_name)) {}

  // Computes all of `roots`, reading memory first and in vectors.
  void Compute(ExprSpan roots);
  // A variable or literal that holds `expr`.
  std::string NameOf(Expr expr);
  void AddLine(std::string_view statement);
  // `predicated` needs tensor_cores.cl.
  void AddStores(absl::Span<const Store> stores, bool predicated);

  const std::string& text() const { return text_; }
  bool uses_double() const { return uses_double_; }

 private:
  // Accesses that differ only by a constant in their address, by that constant.
  struct Neighbours {
    FieldId field;
    Expr base;
    Expr guard;
    std::map<int64_t, Expr> members;
  };
  using Accesses = std::vector<Neighbours>;

  static void Insert(Accesses& accesses, FieldId field, Expr address, Expr guard, Expr member);
  // Calls `visit` with the pointer to each vector and its members.
  void ForEachVector(const Neighbours& group, std::string_view qualifier,
                     absl::FunctionRef<void(const std::string&, const Exprs&)> visit);
  void Read(const Neighbours& group);
  void AddTexelStores(absl::Span<const Store> stores);
  std::string Guarded(Expr guard, std::string_view statement);
  std::string Declare(std::string_view type, std::string_view value);
  std::string TextOf(Expr expr);
  std::string TextOfSum(Expr sum);
  std::string TextOfDivision(Expr division);

  const Pipeline& pipeline_;
  int max_vector_bytes_;
  std::function<std::string(FieldId)> pointer_of_;
  std::function<int64_t(FieldId, int64_t)> start_of_;
  std::function<std::string(const SizeUse&)> size_name_;
  absl::flat_hash_map<Expr, std::string> names_;
  std::string text_;
  int variables_ = 0;
  bool uses_double_ = false;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_PRINT_BODY_H_
