// The kernel-shaped form of a graph. Tensors are *fields*; a *stage* computes elements and stores
// them in fields. Operators become stages (ops/), passes merge them (transform/), and each stage
// that is left becomes one launch (select/).
//
// Every element of a temporary is written once, and no jump comes between that and its readers. A
// load outside a field's shape is zero and a store outside it does nothing, so padding needs no
// code of its own and no kernel can leave its memory.
#ifndef FOLDC_CODEGEN_IR_PIPELINE_H_
#define FOLDC_CODEGEN_IR_PIPELINE_H_

#include <algorithm>
#include <deque>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "codegen/ir/remark.h"
#include "codegen/ir/sizes.h"
#include "compiler/ops/sizes.h"
#include "compiler/tensor/tensor.h"
#include "runtime/plan/plan.h"

namespace foldc {

using FieldId = int;
using StageId = int;  // Also the order of execution.

// How a field's floats are held, where that differs from its type.
enum class Narrowing : uint8_t { kNone, kHalf, kTf32 };

struct Field {
  enum class Role : uint8_t {
    kTemporary,
    kPinned,  // Scratch that is overwritten, or lives across a jump. Nothing fuses through it.
    kInput,
    kOutput,
    kConstant,
    kPrepared,  // Computed from constants by one stage, which runs once, at creation.
    kState,     // Lies on the input `past`, and starts with what that holds.
  };

  bool is_constant() const { return role == Role::kConstant; }
  bool is_temporary() const { return role == Role::kTemporary; }
  bool is_scratch() const { return is_temporary() || role == Role::kPinned; }
  bool is_used() const { return !readers.empty() || !writers.empty(); }
  // Inputs, outputs and images have their memory to themselves.
  bool has_offset() const {
    return !is_image && (is_constant() || role == Role::kPrepared || is_scratch());
  }
  Dim count() const { return Count(shape); }
  int64_t typical_count() const { return Count(Typical(shape)); }
  bool is_free() const { return !AreNumbers(shape); }
  // An element of a packed type has a byte to itself.
  int element_bytes() const {
    return narrowing == Narrowing::kHalf ? 2 : std::max(BytesOf(dtype), 1);
  }
  Dim bytes() const { return count() * element_bytes(); }

  std::string name;  // The model's, if it has one.
  DType dtype = DType::kUndefined;
  Dims shape;
  Role role = Role::kTemporary;
  int port = 0;
  FieldId past = -1;
  bool overwrites = false;  // Of state: whether its writers do more than append to the past.
  Tensor constant;
  // How a constant gets from `constant` into this field, if not by the layout alone.
  std::vector<runtime::Pack> packs;

  // The layout: row-major, but for this axis, which is innermost. -1 until it is chosen.
  int inner_axis = -1;
  int outer_axis = -1;              // Of state that grows: this one is outermost.
  bool tolerates_rounding = false;  // Whether a temporary may be narrowed.
  Narrowing narrowing = Narrowing::kNone;
  bool is_image = false;  // With four elements of the inner axis to a texel.

  std::set<StageId> writers;
  std::set<StageId> readers;
};

Field ConstantField(Tensor tensor);

struct Store {
  FieldId field = 0;
  Exprs index;
  Expr value;
  Expr guard = 1;
  bool keeps_greatest = false;  // Of the int32 that is there and all that points store there.
  // Until fusion: the field that this copies to the same indexes, so that it does nothing if both
  // lie in one place; and the axis on which that one may be shorter.
  FieldId carries_over = -1;
  int grows_along = -1;
};

// One of the points that a work-item handles.
struct Point {
  Store Place(const Store& store);

  Substitution at;
  Expr inside = 1;  // A ragged tile reaches past the end.
};

// Stores at every point of `axes`.
struct MapStage {
  Exprs axes;
};

// `result` = `term` combined over a stage's inner axes, in any order.
struct Reduction {
  Expr result;
  Expr identity;
  Expr (*combine)(Expr, Expr) = nullptr;
  Expr term;  // May use the results of earlier reductions.
};

// At every point of `axes`, one or two `reductions` over `inner`; then the stores.
struct ReduceStage {
  Exprs axes;
  Exprs inner;
  std::vector<Reduction> reductions;
  Expr needed_terms;  // If not null, the terms from here on along the one inner axis do not count.
  bool stores_along_inner = false;  // As Softmax does, where ReduceSum stores once.
  bool is_softmax = false;          // Of reductions[0].term.
};

// `result` = the sum over `depth` of a(batch, rows, depth) * b(batch, depth, column).
struct Contraction {
  Exprs batch;
  Exprs rows;
  Expr column;
  Exprs depth;
  Expr a;
  Expr b;
  Expr result;
  Expr next_result;  // Null, or that of the next column. Then only even columns store.
};

// `result` = softmax over `key` of `score`, times value(batch, key, column); `score` is a function
// of `product`, the sum over `depth` of query(batch, row, depth) * keys(batch, key, depth).
struct Attention {
  Exprs batch;
  Expr row;
  Expr key;
  Expr depth;
  Expr column;
  Expr query;
  Expr keys;
  Expr value;
  Expr product;
  Expr score;
  Expr result;
  bool zeroes_undefined_rows = false;  // Those whose softmax is NaN, as when all keys are masked.
};

// At every point of `axes`, picks the `candidate` of the highest `score`, drops those in `conflict`
// with that `pick`, and goes on for up to `limit` picks. Both its stores put `entry` at `slot`: the
// first lists the picks and then -1, and the second is scratch, which `listed` reads back.
struct GreedyStage {
  Exprs axes;
  Expr candidate;
  Expr pick;
  Expr slot;
  Expr entry;
  Expr limit;
  Expr is_eligible;
  Expr score;
  Expr conflict;
  Expr listed;
};

// Puts the bytes of `parts` side by side along `axis` of its one store, which has no value.
struct ConcatStage {
  std::vector<FieldId> parts;
  int axis = 0;
  Exprs conversions;  // None, or for each part null or what becomes of its ConvertedByte().
};

// The model can run only if `margin` is not negative.
struct Requirement {
  Dim margin;
  std::string cause;  // With a {} for each of `shown`.
  Dims shown;
};

// What the host does between launches: a jump, the place where one lands, or learning sizes.
struct Flow {
  enum class Kind : uint8_t {
    kLabel,
    kJump,
    kJumpIfFalse,  // By `read`, a bool, or else by `size`.
    kRepeat,  // Jumps back until the stages from the label on have run `size` times, at least once.
    kReadSizes,  // The int64s of `read` become the `late` sizes.
    kSetSizes,   // The `values` do, all at once.
  };

  bool jumps() const {
    return kind == Kind::kJump || kind == Kind::kJumpIfFalse || kind == Kind::kRepeat;
  }

  Kind kind = Kind::kLabel;
  int label = 0;
  Dim size;
  FieldId read = -1;
  Dims late;
  Dims values;
  std::vector<Requirement> requirements;  // Of the stages from here to the next flow.
};

struct Stage {
  template <typename Work>
  bool Is() const {
    return std::holds_alternative<Work>(work);
  }
  template <typename Work>
  const Work& As() const {
    return std::get<Work>(work);
  }
  template <typename Work>
  Work& As() {
    return std::get<Work>(work);
  }
  // Null unless it is that.
  template <typename Work>
  const Work* If() const {
    return std::get_if<Work>(&work);
  }
  bool is_removed() const { return Is<std::monostate>(); }

  // Visits the expressions that may hold loads.
  void ForEachExpr(absl::FunctionRef<void(Expr&)> visit);
  Exprs Expressions() const;
  // All that it ranges over.
  Exprs Variables() const;
  // Its distinct loads.
  Exprs Loads() const;
  // The fields that it reads as they lie in memory, and not through loads.
  std::vector<FieldId> RawReads() const;
  std::vector<FieldId> Reads() const;
  // Takes on the nodes that `other` stands for.
  void Absorb(const Stage& other);

  std::variant<std::monostate, MapStage, ReduceStage, Contraction, Attention, GreedyStage,
               ConcatStage, Flow>
      work;
  std::vector<Store> stores;
  bool multiplies_floats = false;  // Its products are fp32, whatever the plan's precision.

  std::set<int32_t> origins;
  std::vector<std::string> operators;  // For the launch's label.
};

class Pipeline {
 public:
  FieldId AddField(Field field);
  Field& field(FieldId id) { return fields_[id]; }
  const Field& field(FieldId id) const { return fields_[id]; }
  int num_fields() const { return static_cast<int>(fields_.size()); }

  StageId AddStage(Stage stage);
  const Stage& stage(StageId id) const { return stages_[id]; }
  int num_stages() const { return static_cast<int>(stages_.size()); }
  // Both keep the fields' readers and writers current. Take leaves a removed stage.
  Stage Take(StageId id);
  void Put(StageId id, Stage stage);
  // Renumbers: the stages in `extra[id]` run just before stage `id`.
  void InsertStages(std::vector<std::vector<Stage>> extra);

  int NewLabel() { return labels_++; }
  // For each stage, how many jumps and labels there are up to it.
  std::vector<int> Blocks() const;

  // Whether the host learns sizes after stage `first` and before `last`. Work must not move up past
  // that.
  bool LearnsSizesBetween(StageId first, StageId last) const;

  // Adds it to the flow that stage `before` follows, or if there is none or `is_certain`, to those
  // that are checked before anything runs.
  void Require(Requirement requirement, StageId before, bool is_certain);
  const std::vector<Requirement>& requirements() const { return requirements_; }

  // Whether a kernel takes or fills the field as plain row-major bytes, so that nothing can fuse
  // through it or hold it in another form.
  bool IsRaw(const Field& field) const;

  // Always false, so that a pass can return it.
  bool Missed(const Stage& stage, std::string reason);
  // Those since the last call, which `pass` made.
  std::vector<StageRemark> TakeRemarks(std::string_view pass);

  Expr Load(FieldId id, Exprs index) const;
  const Field& FieldOf(Expr load) const { return field(static_cast<FieldId>(load->number)); }

 private:
  std::deque<Field> fields_;
  std::deque<Stage> stages_;
  std::set<StageId> flows_;
  std::vector<Requirement> requirements_;
  int labels_ = 0;
  std::vector<StageRemark> remarks_;
};

inline FieldId IdOf(Expr load) { return static_cast<FieldId>(load->number); }

Exprs LoadsIn(ExprSpan roots);

Expr ConvertedByte();

// The variables over a field of `shape`, in which a plain map stores it.
Exprs AxesOf(DimSpan shape);

// A stage that stores `value`, a function of AxesOf(the field's shape), in all of `field`.
Stage PlainMap(const Pipeline& pipeline, FieldId field, Expr value);
bool IsPlainMap(const Pipeline& pipeline, const Stage& stage);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_PIPELINE_H_
