// The GEMM for few rows, and for a lone work-group: teams divide the depth, and read B once.
#include <bit>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/block_weights.h"
#include "codegen/select/product.h"
#include "codegen/select/row_norm.h"

namespace foldc {
namespace {

// In halves, so that no long chain of additions holds a work-item up.
Expr SumOf(ExprSpan terms) {
  const size_t half = terms.size() / 2;
  return half == 0 ? terms[0] : Add(SumOf(terms.first(half)), SumOf(terms.subspan(half)));
}

struct Share {
  std::string Name() const { return absl::StrCat("team ", team, " panels ", panels); }

  int64_t team = 1;
  int64_t panels = 1;
};

class GemvSelector {
 public:
  GemvSelector(const Stage& stage, const RowNorm* norm, Selection& selection)
      : contraction_(stage.As<Contraction>()),
        norm_(norm),
        selection_(selection),
        target_(selection.target),
        product_(stage, selection),
        rows_(product_.RowsOfTile(kMaxGemvRows)) {}

  Task Run() && {
    ChooseReading();
    const Share share = ChooseShare();
    const int64_t group = std::max(LeastGroup(), share.team * run_);
    AddA();
    AddB();
    product_.Finish(writer_, lanes_, task_);
    writer_.Define("BATCHES", product_.batches);
    writer_.Define("TILE_M", rows_);
    writer_.Define("LANES", lanes_);
    writer_.Define("PANELS", share.panels);
    writer_.Define("CHUNK", chunk_);
    product_.DefineSteps(writer_, chunk_, chunk_, share.team);
    writer_.Define("TEAM", share.team);
    writer_.Define("RUN", run_);
    writer_.Define("GROUP", group);
    task_.SetGroups(CeilDiv(product_.Blocks(rows_, lanes_ * share.panels), group / share.team),
                    group);
    const int64_t part_bytes =
        (share.panels * lanes_ * BytesOf(contraction_.result->type)) + (norm_ == nullptr ? 0 : 4);
    task_.local_memory_bytes = share.team > 1 ? rows_ * group * part_bytes : 0;
    writer_.Finish("gemv", "gemv.cl");
    return std::move(task_);
  }

 private:
  static constexpr int64_t kLineItems = 8;  // So many loads of 16 bytes fill a cache line.

  bool has_teams() const { return target_.max_team_size > 1; }
  int64_t LargestGroup() const {
    return selection_.in_one_group ? target_.max_group_size : target_.max_team_size;
  }
  int64_t LeastGroup() const {
    return CeilDiv(LargestGroup(), run_ == 1 && !selection_.in_one_group ? 2 : 1);
  }
  int64_t Tiles(int64_t panels) const { return product_.Problem().Blocks(rows_, lanes_ * panels); }

  void ChooseReading() {
    // As the kernels for more rows do, so that both can read one copy.
    const int64_t panel = target_.max_tiled_sums == 0 ? product_.RegisterColumns()
                          : product_.uses_tensor_cores() && !selection_.in_one_group ? 1
                                                                                     : kTiledPanel;
    product_.PackWeights(panel);
    if (!has_teams()) lanes_ = panel;
    // A GPU's neighbours had better read neighbouring pieces of A than scale less often.
    if (contraction_.depth.size() == 1)
      blocks_ = AsBlockWeights(product_.b(), contraction_.depth[0], has_teams() ? 8 : 32);
    const Product::Reading reading = product_.ReadingOfB();
    const int64_t along_depth = std::max<int64_t>(16 / reading.element_bytes, 4);
    chunk_ = blocks_ ? blocks_->block
                     : std::min(Typical(product_.k), reading.along_columns ? 4 : along_depth);
    // Neighbours read whole cache lines: by their columns if B lies so, else by their depths.
    if (has_teams() && reading.along_columns) {
      const bool has_many = Tiles(1) >= kLineItems * target_.compute_units;
      run_ = std::min(kLineItems / (has_many ? 1 : 2), CeilDiv(reading.columns, lanes_));
    }
  }

  int64_t LargestTeam() const {
    const auto steps = static_cast<uint64_t>(Typical(product_.Steps(chunk_)));
    return std::min(static_cast<int64_t>(std::bit_ceil(steps)), LargestGroup() / run_);
  }

  int64_t TeamFor(int64_t panels) const {
    const int64_t wanted_items = selection_.in_one_group ? LargestGroup() : target_.linked_items();
    int64_t team = 1;
    while (team < LargestTeam() &&
           (2 * team * Tiles(panels) <= wanted_items || team * run_ < kLineItems)) {
      team *= 2;
    }
    return team;
  }

  // Several panels share the work on A, which matters beside codes, and on a CPU.
  Share ChooseShare() {
    const int64_t most = std::max<int64_t>((has_teams() ? 2 : 4) / rows_, 1);
    int64_t panels = 1;
    while ((blocks_ || !has_teams()) && run_ == 1 && 2 * panels <= most &&
           Tiles(2 * panels) >= int64_t{2} * target_.compute_units) {
      panels *= 2;
    }
    std::vector<Share> shares = {{.team = TeamFor(panels), .panels = panels}};
    if (!has_teams() || selection_.in_one_group || run_ > 1) return shares[0];
    for (int64_t other = 1; other <= most; other *= 2) {
      for (const int64_t quarters : {1, 2, 4, 8, 16}) {
        const Share share{.team = TeamFor(other) * quarters / 4, .panels = other};
        if (share.team >= kLineItems && share.team <= LargestTeam() &&
            share.Name() != shares[0].Name()) {
          shares.push_back(share);
        }
      }
    }
    std::vector<std::string> names;
    std::ranges::transform(shares, std::back_inserter(names), &Share::Name);
    const std::string key = absl::StrCat("gemv of ", blocks_ ? "codes" : "numbers",
                                         norm_ == nullptr ? " " : " with norm ", product_.Key());
    return shares[selection_.Choose(key, std::move(names), task_)];
  }

  Expr Start() const { return LoopVariable("step", product_.Steps(chunk_)) * chunk_; }

  // `value` is one of A's, or the norm's.
  Expr InRow(Expr value, Expr depth) const {
    Substitution with_sums;
    for (size_t i = 0; norm_ != nullptr && i < norm_->sums.size(); ++i) {
      with_sums.Bind(norm_->sums[i].result,
                     Placeholder(absl::StrCat("norms[", i, "]"), DType::kFloat32));
    }
    return product_.InA(with_sums(value), Variable("row", product_.m), depth);
  }

  Exprs ChunkOfRow(Expr value) const {
    Exprs elements;
    for (int64_t depth = 0; depth < chunk_; ++depth)
      elements.push_back(InRow(value, Start() + depth));
    return elements;
  }

  void AddA() {
    constexpr std::string_view kRow = "int batch, int row, int step, const float* norms, ";
    writer_.AddAccessor("load_a", absl::StrCat(kRow, "ELEMENT* a"),
                        AssignEach("a", ChunkOfRow(norm_ == nullptr ? contraction_.a : norm_->a)));
    const size_t sums = norm_ == nullptr ? 0 : norm_->sums.size();
    for (size_t i = 0; i < sums; ++i) {
      writer_.AddAccessor(absl::StrCat("term", i), absl::StrCat(kRow, "float* term"),
                          {{"*term", SumOf(ChunkOfRow(norm_->sums[i].term))}});
    }
    const bool is_late = norm_ != nullptr && !norm_->factor.is_null();
    if (is_late) {
      writer_.AddAccessor("factor", "int batch, int row, const float* norms, float* factor",
                          {{"*factor", InRow(norm_->factor, 0)}});
    }
    writer_.Define("EARLY_SUMS", is_late ? 0 : static_cast<int64_t>(sums));
    writer_.Define("LATE_SUM", is_late ? 1 : 0);
  }

  void AddB() {
    const Expr column = Variable("vector", CeilDiv(product_.n, lanes_)) * lanes_;
    // Of every `every`-th depth of a chunk.
    const auto vectors = [&](Expr value, int64_t every) {
      Exprs elements;
      for (int64_t depth = 0; depth < chunk_; depth += every) {
        for (int64_t lane = 0; lane < lanes_; ++lane)
          elements.push_back(product_.InB(value, Start() + depth, column + lane));
      }
      return elements;
    };
    constexpr std::string_view kChunk = "int batch, int vector, int step, ";
    writer_.Define("BITS", blocks_ ? blocks_->bits : 0);
    if (!blocks_) {
      writer_.AddAccessor("load_b", absl::StrCat(kChunk, "ELEMENT* b"),
                          AssignEach("b", vectors(product_.b(), 1)));
      return;
    }
    writer_.AddAccessor("load_b", absl::StrCat(kChunk, "uint* b"),
                        AssignEach("b", vectors(blocks_->word, blocks_->per_word())));
    std::vector<Assignment> scales = AssignEach("scales", vectors(blocks_->scale, chunk_));
    if (!blocks_->zero.is_null()) {
      std::ranges::move(AssignEach("zeros", vectors(blocks_->zero, chunk_)),
                        std::back_inserter(scales));
    }
    writer_.AddAccessor("load_scales", absl::StrCat(kChunk, "float* scales, float* zeros"),
                        std::move(scales));
    writer_.Define("HAS_ZEROS", blocks_->zero.is_null() ? 0 : 1);
    writer_.Define("MIDDLE", absl::StrCat("(", blocks_->middle, ")"));
    writer_.Define("SIGN_BITS", !blocks_->is_signed  ? "0u"
                                : blocks_->bits == 4 ? "0x88888888u"
                                                     : "0xAAAAAAAAu");
  }

  const Contraction& contraction_;
  const RowNorm* norm_;
  Selection& selection_;
  const Target& target_;
  Product product_;
  int64_t rows_;
  int64_t lanes_ = 4;
  int64_t chunk_ = 1;
  int64_t run_ = 1;
  std::optional<BlockWeights> blocks_;
  Task task_;
  KernelWriter writer_{selection_, task_};
};

}  // namespace

Task SelectGemv(const Stage& stage, const RowNorm* norm, Selection& selection) {
  return GemvSelector(stage, norm, selection).Run();
}

}  // namespace foldc
