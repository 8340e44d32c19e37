#include "compiler/rewrite/pass_manager.h"

#include "tests/support/graphs.h"
#include "tests/support/results.h"

namespace foldc {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Neg(Abs(x)) => Exp(x): only its bookkeeping matters.
constexpr Pass kMerge = {"merge", "", "Neg", [](Node& node, Rewriter& rewriter) {
                           const Node* inner = node.input(0)->ProducedBy("Abs");
                           if (inner == nullptr) return rewriter.Missed(node, "no Abs", "add one");
                           rewriter.Replace(node.output(), rewriter.Emit("Exp", {inner->input(0)}));
                           return true;
                         }};

constexpr std::string_view kChain = R"(g (float[2] x) => (float[2] y) {
    a = Abs(x)   dead = Relu(a)   b = Neg(a)   y = Neg(b) })";

TEST(PassManagerTest, RecordsWhatBecameOfEachNode) {
  Model model = ParseModel(kChain);
  Journal journal;
  ThrowIfError(RunPasses(model, {kMerge}, {.verify = true}, &journal));
  const Node& merged = *model.graph->first_node();
  EXPECT_THAT(merged.origins, ElementsAre(0, 2));
  EXPECT_EQ(merged.output()->name(), "b");
  EXPECT_EQ(merged.output()->type().ToString(), "float[2]");
  EXPECT_EQ(journal.fates[0].kind, Fate::Kind::kRewritten);
  EXPECT_EQ(journal.fates[0].pass, "merge");
  EXPECT_EQ(journal.fates[1].kind, Fate::Kind::kRemoved);
  EXPECT_EQ(journal.fates[3].kind, Fate::Kind::kKept);
  ASSERT_EQ(journal.fates[3].remarks.size(), 1);
  EXPECT_EQ(journal.fates[3].remarks[0].remedy, "add one");
  EXPECT_EQ(journal.passes[0].changes, 1);
}

TEST(PassManagerTest, SkipsByPassOperatorAndNode) {
  for (const PassOptions& options :
       {PassOptions{.skipped_passes = {"merge"}}, PassOptions{.skipped_ops = {"Neg"}},
        PassOptions{.skipped_nodes = {"b"}}}) {
    Model model = ParseModel(kChain);
    ThrowIfError(RunPasses(model, {kMerge}, options));
    EXPECT_EQ(model.graph->num_nodes(), 3);
  }
}

TEST(PassManagerTest, NamesThePassThatBreaksTheGraph) {
  const Pass faulty = {"faulty", "", "Abs", [](Node& node, Rewriter& rewriter) {
                         rewriter.SetInput(node, 0, node.next()->output());
                         return true;
                       }};
  Model model = ParseModel(kChain);
  EXPECT_THAT(ErrorOf(RunPasses(model, {faulty}, {.verify = true})),
              HasSubstr("the pass faulty broke the graph"));
}

TEST(PassManagerTest, StopsAPassThatNeverEnds) {
  const Pass endless = {"endless", "", "Abs", [](Node&, Rewriter&) { return true; }};
  Model model = ParseModel(kChain);
  EXPECT_THAT(ErrorOf(RunPasses(model, {endless}, {.verify = true})),
              HasSubstr("endless does not come to an end"));
}

}  // namespace
}  // namespace foldc
