#include <filesystem>

#include "compiler/base/mapped_file.h"
#include "compiler/io/atomic_file.h"
#include "compiler/io/datum_file.h"
#include "compiler/io/load.h"
#include "compiler/io/save.h"
#include "compiler/io/scratch.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/verify.h"
#include "tests/support/graphs.h"
#include "tests/support/results.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

constexpr std::string_view kNested = R"(
    g (bool c, float[n,2] x) => (float[n,2] y) <float[2] w = {1.5, -2}, string[1] s = {"a"}> {
      k = Constant<value_floats = [3.0, 4.0]>()
      t = Add(x, w)
      y = If<then_branch = a () => (float[n,2] p) { p = Mul(t, k) },
             else_branch = b () => (float[n,2] q) { q = LeakyRelu<alpha = 0.25>(t) }>(c)
    })";

absl::StatusOr<Model> FromProto(std::string_view proto) {
  return LoadModelFromBytes(Bytes::Copy(proto.data(), proto.size()));
}

class FileTest : public testing::Test {
 protected:
  void SetUp() override { fs::create_directory(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path folder_ = fs::temp_directory_path() / ("foldc-test-" + UniqueText());
};

TEST(LoadTest, SurvivesSavingPrintingAndCloning) {
  const Model model = ParseModel(kNested);
  const std::string text = CanonicalText(model);
  EXPECT_EQ(CanonicalText(ValueOf(FromProto(ValueOf(SerializeModel(model))))), text);
  EXPECT_EQ(CanonicalText(ParseModel(ValueOf(ModelText(model)))), text);
  EXPECT_EQ(CanonicalText(CloneModel(model)), text);
  EXPECT_EQ(model.origins.size(), 5);
  EXPECT_EQ(model.graph->num_nodes(), 2);
}

TEST(LoadTest, SortsNodesByWhatTheirSubgraphsRead) {
  const Model model = ParseModel(R"(g (bool c, float[2] x) => (float[2] y) {
      y = If<then_branch = a () => (float[2] p) { p = Neg(u) },
             else_branch = b () => (float[2] q) { q = Neg(x) }>(c)
      u = Abs(t)
      t = Relu(x) })");
  EXPECT_EQ(ErrorOf(VerifyGraph(*model.graph)), "");
  EXPECT_TRUE(model.graph->first_node()->Is("Relu"));
}

TEST(LoadTest, NamesTheCulpritOfABrokenGraph) {
  const auto error = [](std::string_view nodes) {
    return ErrorOf(ParseModelText(absl::StrCat("g (float[2] x) => (float[2] y) {", nodes, "}")));
  };
  EXPECT_THAT(error("y = Add(x, t) t = Neg(y)"), HasSubstr("\"y\" depends on itself"));
  EXPECT_THAT(error("y = Neg(x) y = Abs(x)"), HasSubstr("\"y\" is defined twice"));
  EXPECT_THAT(error("y = Neg(ghost)"), HasSubstr("\"ghost\", which nothing defines"));
  EXPECT_THAT(error("y = Constant<value = float[2] w {1}>()"), HasSubstr("need 8"));
}

TEST(LoadTest, RefusesEveryTruncation) {
  const std::string proto = ValueOf(SerializeModel(ParseModel(kNested)));
  for (size_t size = 0; size < proto.size(); ++size) {
    EXPECT_FALSE(FromProto(proto.substr(0, size)).ok()) << size;
  }
}

TEST_F(FileTest, WeightsStayInTheMappedFile) {
  Model model = ParseModel("g () => (float[1] y) { y = Constant<value_floats = [1.0]>() }");
  const Tensor weight = Tensor::Of<float>({5000}, std::vector<float>(5000, 2));
  model.graph->outputs()[0]->ReplaceAllUsesWith(model.graph->AddConstant("w", weight));
  for (const int64_t limit : {INT64_MAX, int64_t{0}}) {
    const SavedModel saved = ValueOf(SaveModel(model, folder_ / "m.onnx", {limit}));
    EXPECT_EQ(saved.data_path.empty(), limit > 0);
    const Model loaded = ValueOf(LoadModel(folder_ / "m.onnx"));
    EXPECT_TRUE(IsMapped(loaded.graph->outputs()[0]->constant()->bytes()));
    EXPECT_TRUE(loaded.graph->outputs()[0]->constant()->IsIdenticalTo(weight));
    EXPECT_EQ(loaded.file_bytes, saved.bytes);
  }
}

TEST_F(FileTest, AnUncommittedFileLeavesNoTrace) {
  ThrowIfError(WriteFileAtomically(folder_ / "out", "earlier"));
  {
    AtomicFile file = ValueOf(AtomicFile::Create(folder_ / "out"));
    ThrowIfError(file.Write("later"));
    ThrowIfError(file.Flush());
  }
  EXPECT_EQ(ValueOf(MapFile(folder_ / "out")).view(), "earlier");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

TEST_F(FileTest, KeepsSequencesAndOptionals) {
  const Tensor tensor = Tensor::Vector({1, -2});
  const fs::path path = folder_ / "d.pb";
  ThrowIfError(SaveDatum(Datum(std::vector{tensor, tensor}), "d", path, Type::Kind::kOptional));
  const Datum sequence = ValueOf(LoadDatum(path, Type::Kind::kOptional));
  ASSERT_EQ(sequence.sequence().size(), 2);
  EXPECT_TRUE(sequence.sequence()[1].IsIdenticalTo(tensor));
  ThrowIfError(SaveDatum({}, "d", path));
  EXPECT_TRUE(ValueOf(LoadDatum(path, Type::Kind::kOptional)).is_nothing());
}

}  // namespace
}  // namespace foldc
