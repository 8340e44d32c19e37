// The kernel-shaped form of a graph. Tensors are *fields*; a *stage* computes elements and stores
// them in fields. Operators become stages (ops/), fusion merges stages (fusion/), and each stage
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
#include <vector>

#include "codegen/ir/expr.h"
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
  };

  bool is_constant() const { return role == Role::kConstant; }
  bool is_temporary() const { return role == Role::kTemporary; }
  bool is_scratch() const { return is_temporary() || role == Role::kPinned; }
  // Inputs, outputs and images have their memory to themselves.
  bool has_offset() const { return is_constant() || (is_scratch() && !is_image); }
  int64_t count() const { return Count(shape); }
  // An element of a packed type has a byte to itself.
  int element_bytes() const {
    return narrowing == Narrowing::kHalf ? 2 : std::max(BytesOf(dtype), 1);
  }
  int64_t bytes() const { return count() * element_bytes(); }

  DType dtype = DType::kUndefined;
  Shape shape;
  Role role = Role::kTemporary;
  int port = 0;
  Tensor constant;
  // How a constant gets from `constant` into this field, if not by the layout alone.
  std::vector<runtime::Pack> packs;

  // The layout: row-major, but for this axis, which is innermost. -1 until it is chosen.
  int inner_axis = -1;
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
};

// One of the points that a work-item handles.
struct Point {
  Store Place(const Store& store);

  Substitution at;
  Expr inside = 1;  // A ragged tile reaches past the end.
};

// `result` = `term` combined over a stage's inner axes, in any order.
struct Reduction {
  Expr result;
  Expr identity;
  Expr (*combine)(Expr, Expr) = nullptr;
  Expr term;  // May use the results of earlier reductions.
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
};

// A jump, or the place where one lands.
struct Flow {
  enum class Kind : uint8_t {
    kLabel,
    kJump,
    kJumpIfFalse,  // By the stage's one part, a bool.
    kRepeat,       // Jumps back until the stages from the label on have run `trips` times.
  };

  Kind kind = Kind::kLabel;
  int label = 0;
  uint32_t trips = 0;
};

struct Stage {
  enum class Kind : uint8_t {
    kRemoved,
    kMap,          // Stores at every point of `axes`.
    kReduce,       // At every point of `axes`, one or two `reductions` over `inner`; then stores.
    kContraction,  // Stores at every batch, row and column.
    kAttention,    // Likewise.
    kConcat,       // Puts `parts` side by side along `concat_axis` of its one store.
    kFlow,         // Launches nothing.
  };

  // Visits the expressions that may hold loads.
  void ForEachExpr(absl::FunctionRef<void(Expr&)> visit);
  // Its distinct loads.
  Exprs Loads() const;
  // Takes on the nodes that `other` stands for.
  void Absorb(const Stage& other);

  Kind kind = Kind::kRemoved;
  Exprs axes;
  Exprs inner;
  std::vector<Reduction> reductions;
  Expr needed_terms;  // If not null, the terms from here on along the one inner axis do not count.
  bool stores_along_inner = false;  // As Softmax does, where ReduceSum stores once.
  bool is_softmax = false;          // Of reductions[0].term.
  Contraction contraction;
  Attention attention;
  std::vector<FieldId> parts;
  int concat_axis = 0;
  Exprs conversions;  // None, or for each part null or what becomes of its ConvertedByte().
  Flow flow;
  std::vector<Store> stores;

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

  Expr Load(FieldId id, Exprs index) const;
  const Field& FieldOf(Expr load) const { return field(static_cast<FieldId>(load->number)); }

 private:
  std::vector<FieldId> FieldsReadBy(const Stage& stage) const;

  std::deque<Field> fields_;
  std::deque<Stage> stages_;
  int labels_ = 0;
};

inline FieldId IdOf(Expr load) { return static_cast<FieldId>(load->number); }

Exprs LoadsIn(ExprSpan roots);

Expr ConvertedByte();

// The variables over a field of `shape`, in which a plain map stores it.
Exprs AxesOf(IntSpan shape);

// A stage that stores `value`, a function of AxesOf(the field's shape), in all of `field`.
Stage PlainMap(const Pipeline& pipeline, FieldId field, Expr value);
bool IsPlainMap(const Pipeline& pipeline, const Stage& stage);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_PIPELINE_H_
