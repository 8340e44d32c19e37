#include "codegen/emit/cpp_text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/escaping.h"

namespace foldc {
namespace {

TEST(CppTextTest, LiteralsHoldEveryPairOfBytes) {
  std::string bytes;
  for (int pair = 0; pair < 1 << 16; ++pair)
    bytes += {static_cast<char>(pair >> 8), static_cast<char>(pair)};
  const std::string literal = StringLiteral(bytes);
  const std::string inside = literal.substr(1, literal.size() - 2);
  std::string decoded;
  ASSERT_TRUE(absl::CUnescape(inside, &decoded));
  EXPECT_TRUE(decoded == bytes);
  EXPECT_EQ(inside.find_first_of("\"\n\r?*"), std::string::npos);
}

TEST(CppTextTest, TextCannotEndItsRawString) {
  EXPECT_EQ(LongLiteral("a\nb"), "R\"cl(a\nb)cl\"");
  EXPECT_EQ(LongLiteral("a\n)cl\""), R"x("a\12)cl\42")x");
}

TEST(CppTextTest, IdentifiersAreValidAndDistinct) {
  const std::vector<std::string> names{"a.b", "a/b", "a_b_2", "A:B",   "class",
                                       "7",   "",    "\xff",  "errno", "__x__"};
  EXPECT_THAT(UniqueIdentifiers(names, "input"),
              ::testing::ElementsAre("a_b", "a_b_2", "a_b_2_2", "a_b_3", "input_class", "input_7",
                                     "input", "input_2", "input_errno", "x"));
}

TEST(CppTextTest, FileStemsStayInTheirFolderAndHideNothing) {
  EXPECT_EQ(FileStem("yolo-v8.1_n"), "yolo-v8.1_n");
  EXPECT_EQ(FileStem("../a b;$(c)"), "a_b_c");
  EXPECT_EQ(FileStem("-rf"), "rf");
  EXPECT_EQ(FileStem("main"), "main_model");
  EXPECT_EQ(FileStem("time"), "time_model");
  EXPECT_EQ(FileStem("模型"), "model");
}

}  // namespace
}  // namespace foldc
