#include "codegen/ir/print.h"

#include <algorithm>
#include <array>
#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "compiler/base/status.h"
#include "compiler/ir/dim.h"

namespace foldc {
namespace {

std::string NameOf(const Pipeline& pipeline, FieldId id) {
  const std::string& name = pipeline.field(id).name;
  if (name.empty()) return absl::StrCat("$", id);
  const bool is_word =
      std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  return is_word ? name : Quoted(name);
}

std::string FieldText(const Pipeline& pipeline, FieldId id) {
  constexpr auto kRoles = std::to_array<std::string_view>(
      {"temporary", "pinned", "input", "output", "constant", "prepared", "state"});
  constexpr auto kNarrowings = std::to_array<std::string_view>({"", " as half", " as tf32"});
  const Field& field = pipeline.field(id);
  const bool is_reordered = field.inner_axis >= 0 && field.inner_axis + 1 < std::ssize(field.shape);
  return absl::StrCat(
      kRoles[static_cast<int>(field.role)], " ", NameOf(pipeline, id), ": ", field.dtype,
      ShapeText(field.shape), is_reordered ? absl::StrCat(" inner axis ", field.inner_axis) : "",
      field.outer_axis > 0 ? absl::StrCat(" outer axis ", field.outer_axis) : "",
      field.past >= 0 ? absl::StrCat(" on ", NameOf(pipeline, field.past)) : "",
      kNarrowings[static_cast<int>(field.narrowing)], field.is_image ? " image" : "", "\n");
}

class StagePrinter {
 public:
  StagePrinter(const Pipeline& pipeline, const Stage& stage) : pipeline_(pipeline), stage_(stage) {
    const Exprs roots = stage.Expressions();
    for (const Expr root : roots) ++uses_[root];
    for (const Expr part : Subexpressions(roots)) {
      for (const Expr operand : part->operands) ++uses_[operand];
    }
  }

  std::string Run() && {
    std::visit([this](const auto& work) { Print(work); }, stage_.work);
    for (const Store& store : stage_.stores) {
      if (store.value.is_null()) continue;
      const std::string target =
          absl::StrCat(NameOf(pipeline_, store.field), "[", List(store.index), "]");
      const std::string value = Text(store.value);
      Line(absl::StrCat(target, store.keeps_greatest ? " max= " : " = ", value,
                        store.guard == 1 ? "" : " if " + Text(store.guard)));
    }
    return std::move(text_);
  }

 private:
  void Heading(std::string_view kind,
               std::initializer_list<std::pair<std::string_view, Exprs>> ranges) {
    absl::StrAppend(&text_, kind, " ", absl::StrJoin(stage_.operators, "+"));
    for (const auto& [role, all] : ranges) {
      const Exprs variables = WithoutConstants(all);
      if (!variables.empty()) absl::StrAppend(&text_, "; ", role);
      for (const Expr variable : variables)
        absl::StrAppend(&text_, " ", variable->text, "<", ExtentOf(variable).ToString());
    }
    text_ += "\n";
  }

  void Line(const std::string& line) { absl::StrAppend(&text_, "  ", line, "\n"); }
  void Define(std::string_view name, Expr value) { Line(absl::StrCat(name, " = ", Text(value))); }

  void Print(std::monostate /*removed*/) {}
  void Print(const MapStage& map) { Heading("map", {{"for", map.axes}}); }

  void Print(const ReduceStage& reduce) {
    Heading("reduce", {{"for", reduce.axes}, {"over", reduce.inner}});
    if (!reduce.needed_terms.is_null()) Define("terms", reduce.needed_terms);
    for (const Reduction& reduction : reduce.reductions) {
      const Op op = reduction.combine(reduction.result, reduction.result)->op;
      Line(absl::StrCat(reduction.result->text, " = ", InfoOf(op).name, " of ",
                        Text(reduction.term)));
    }
  }

  void Print(const Contraction& product) {
    Heading("gemm", {{"batch", product.batch},
                     {"M", product.rows},
                     {"N", {product.column}},
                     {"K", product.depth}});
    Define("A", product.a);
    Define("B", product.b);
  }

  void Print(const Attention& attention) {
    Heading("attention", {{"batch", attention.batch},
                          {"row", {attention.row}},
                          {"key", {attention.key}},
                          {"depth", {attention.depth}},
                          {"column", {attention.column}}});
    Define("query", attention.query);
    Define("key", attention.keys);
    Define("score", attention.score);
    Define("value", attention.value);
    if (attention.zeroes_undefined_rows) Line("rows of NaN weights are 0");
  }

  void Print(const GreedyStage& greedy) {
    Heading("greedy", {{"for", greedy.axes}, {"among", {greedy.candidate}}});
    Define("limit", greedy.limit);
    Define("eligible", greedy.is_eligible);
    Define("score", greedy.score);
    Define("conflict", greedy.conflict);
  }

  void Print(const ConcatStage& concat) {
    Heading("concat", {});
    for (size_t i = 0; i < concat.parts.size(); ++i) {
      const bool converts = i < concat.conversions.size() && !concat.conversions[i].is_null();
      Line(absl::StrCat(NameOf(pipeline_, stage_.stores[0].field),
                        " += ", NameOf(pipeline_, concat.parts[i]), " on axis ", concat.axis,
                        converts ? " as " + Text(concat.conversions[i]) : ""));
    }
  }

  void Print(const Flow& flow) {
    const std::string by = flow.read >= 0 ? NameOf(pipeline_, flow.read) : flow.size.ToString();
    if (!flow.late.empty()) {
      absl::StrAppend(&text_, "sizes ", ShapeText(flow.late), " = ",
                      flow.read >= 0 ? by : ShapeText(flow.values));
    } else {
      absl::StrAppend(&text_, flow.kind == Flow::Kind::kLabel ? "label " : "jump to ", flow.label);
    }
    if (flow.kind == Flow::Kind::kJumpIfFalse) absl::StrAppend(&text_, " unless ", by);
    if (flow.kind == Flow::Kind::kRepeat) absl::StrAppend(&text_, " for ", by, " trips");
    text_ += "\n";
  }

  std::string List(ExprSpan exprs, std::string_view separator = ", ") {
    return absl::StrJoin(exprs, separator,
                         [this](std::string* out, Expr expr) { *out += Text(expr); });
  }

  std::string Enclosed(Expr expr) {
    const std::string text = Text(expr);
    return text.find(' ') == std::string::npos || text.back() == ']' ? text
                                                                     : absl::StrCat("(", text, ")");
  }

  // The largest steps come first.
  std::string SumText(Expr sum) {
    std::vector<std::pair<int64_t, std::string>> terms;
    terms.reserve(sum->operands.size() + 1);
    for (size_t i = 0; i < sum->operands.size(); ++i)
      terms.emplace_back(-sum->coefficients[i], Enclosed(sum->operands[i]));
    std::ranges::sort(terms);
    if (sum->number != 0 || terms.empty()) terms.emplace_back(-sum->number, "");
    std::string text;
    for (const auto& [negated, name] : terms) {
      text += negated > 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
      const bool shows_factor = name.empty() || std::abs(negated) != 1;
      absl::StrAppend(&text, shows_factor ? absl::StrCat(std::abs(negated)) : "",
                      shows_factor && !name.empty() ? "*" : "", name);
    }
    return text;
  }

  std::string Spelled(Expr expr) {
    const Exprs& in = expr->operands;
    switch (expr->kind) {
      case ExprKind::kVariable:
        return expr->text;
      case ExprKind::kSum:
        return SumText(expr);
      case ExprKind::kDivide:
      case ExprKind::kModulo:
        return absl::StrCat(Enclosed(in[0]), expr->kind == ExprKind::kDivide ? "/" : "%",
                            Enclosed(in.size() > 1 ? in[1] : expr->number));
      case ExprKind::kSize:
        return absl::StrCat("{", SizeOf(expr).ToString(), "}");
      case ExprKind::kScale:
        return absl::StrCat(Text(in[1]), "*", Enclosed(in[0]));
      case ExprKind::kNonNegative:
        return Text(in[0]) + " >= 0";
      case ExprKind::kAnd:
        return List(in, " and ");
      case ExprKind::kSelect:
        return absl::StrCat("select(", List(in), ")");
      case ExprKind::kLiteral:
        return IsFloat(expr->type) ? absl::StrCat(std::bit_cast<double>(expr->number))
                                   : absl::StrCat(expr->number);
      case ExprKind::kOp: {
        const bool retypes = expr->op >= Op::kConvert && !expr->is_index();
        return absl::StrCat(InfoOf(expr->op).name,
                            retypes ? absl::StrCat("<", expr->type, ">") : "", "(", List(in), ")");
      }
      case ExprKind::kFormula:
        return absl::StrCat(Quoted(expr->text), "(", List(in), ")");
      default:
        return absl::StrCat(NameOf(pipeline_, IdOf(expr)), "[", List(in), "]");
    }
  }

  // What is computed once and used several times gets a line and a number.
  std::string Text(Expr expr) {
    if (const auto found = names_.find(expr); found != names_.end()) return found->second;
    std::string text = Spelled(expr);
    constexpr size_t kShort = 24;
    if (uses_[expr] < 2 || text.size() <= kShort) return text;
    const std::string name = absl::StrCat("%", names_.size());
    Line(absl::StrCat(name, " = ", text));
    return names_[expr] = name;
  }

  const Pipeline& pipeline_;
  const Stage& stage_;
  absl::flat_hash_map<Expr, int> uses_;
  absl::flat_hash_map<Expr, std::string> names_;
  std::string text_;
};

}  // namespace

std::string StageText(const Pipeline& pipeline, const Stage& stage) {
  return StagePrinter(pipeline, stage).Run();
}

std::string PipelineText(const Pipeline& pipeline) {
  std::string text;
  for (FieldId id = 0; id < pipeline.num_fields(); ++id) {
    if (pipeline.field(id).is_used()) text += FieldText(pipeline, id);
  }
  for (StageId id = 0; id < pipeline.num_stages(); ++id)
    text += StageText(pipeline, pipeline.stage(id));
  return text;
}

}  // namespace foldc
