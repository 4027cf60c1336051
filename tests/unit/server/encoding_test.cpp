#include <gtest/gtest.h>

#include "ui/server/http.hpp"
#include "ui/server/page.hpp"

namespace warpglass {
namespace {

TEST(Base64, PadsEachLengthAndTakesHighBytes) {
  EXPECT_EQ(base64(""), "");
  EXPECT_EQ(base64("foo"), "Zm9v");
  EXPECT_EQ(base64("foob"), "Zm9vYg==");
  EXPECT_EQ(base64("fooba"), "Zm9vYmE=");
  EXPECT_EQ(base64({"\xfb\xff\0", 3}), "+/8A");
}

TEST(ParseQuery, DecodesEachPartOnceItIsSplit) {
  EXPECT_EQ(parse_query("sql=a%26b+=%2B&&bare&x%20y=&sql=second"),
            (HttpQuery{{"sql", "a&b =+"}, {"bare", ""}, {"x y", ""}}));
}

}  // namespace
}  // namespace warpglass
