#include "base/host_files.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "support/must.hpp"
#include "support/temp_dir.hpp"

namespace ww {
namespace {

TEST(HostFiles, LinksStayWithinTheRootAndPipesAreRefused) {
  const test::TempDir root;
  root.write("etc/hostname", "gpu-17");
  ASSERT_EQ(::symlink("/etc/hostname", (root / "link").c_str()), 0);
  ASSERT_EQ(::mkfifo((root / "pipe").c_str(), 0600), 0);
  const HostFiles host(root.path());
  EXPECT_EQ(test::must(host.read("/link")), "gpu-17");
  EXPECT_EQ(test::error_of(host.read("/pipe")), "cannot read /pipe: it is not a regular file");
  EXPECT_EQ(test::error_of(host.read("/link", 3)), "cannot read /link: it is larger than 3 bytes");
}

}  // namespace
}  // namespace ww
