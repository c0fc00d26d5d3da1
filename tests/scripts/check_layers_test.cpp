#include <gmock/gmock.h>

#include "support/child.hpp"
#include "support/places.hpp"
#include "support/temp_dir.hpp"

namespace ww::test {
namespace {

using testing::HasSubstr;

/// What the check says of a sound tree with one more file in it.
std::string complaint(const std::string& file, const std::string& text) {
  const TempDir dir;
  dir.write("src/detect/a.cpp", "#include \"workload/b.hpp\"\n#include \"base/c.hpp\"\n");
  dir.write("src/" + file, text + "\n");
  const Finished finished =
      run({.argv = {source_path("scripts/check-layers"), source_path("scripts/layers.txt"), dir / "src"}});
  EXPECT_EQ(finished.status == 0, finished.err.empty()) << finished.err;
  return finished.err;
}

TEST(CheckLayers, CatchesEachKindOfBreach) {
  EXPECT_EQ(complaint("http/x.cpp", "#include <boost/beast.hpp>"), "");
  EXPECT_THAT(complaint("base/x.cpp", "#include \"event/event.hpp\""),
              HasSubstr("base/x.cpp:1: base may not include from event"));
  EXPECT_THAT(complaint("base/x.cpp", "#include \"../event/event.hpp\""), HasSubstr("not with .."));
  EXPECT_THAT(complaint("workload/x.cpp", "#include \"detect/a.hpp\""), HasSubstr("include each other"));
  EXPECT_THAT(complaint("server/x.cpp", "#include <boost/asio.hpp>"), HasSubstr("only http"));
  EXPECT_THAT(complaint("novel/x.cpp", ""), HasSubstr("novel has no layer"));
}

}  // namespace
}  // namespace ww::test
