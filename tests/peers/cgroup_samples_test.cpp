#include <gtest/gtest.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "event/json.hpp"
#include "support/child.hpp"
#include "support/must.hpp"
#include "support/places.hpp"

namespace ww {
namespace {

TEST(CgroupSamples, WhoisAnswersEveryRow) {
  const std::string path = test::sample_path("cgroups/cases.tsv");
  if (path.empty()) GTEST_SKIP() << "the samples are not here; set WARPWATCH_SAMPLES";
  const std::string table = test::must(read_file(path));
  const auto rows = split(table, "\n");
  ASSERT_EQ(rows[0], "path\truntime\tcontainer_id\tpod_uid\tslurm_job");
  ASSERT_GT(rows.size(), 2U);

  EventParser parser;
  for (const std::string_view row : std::span(rows).subspan(1)) {
    if (row.empty()) continue;
    const std::string cgroup(split(row, "\t")[0]);
    const test::Finished whois = test::run_warpwatch({"whois", "--json", "--cgroup", cgroup});
    ASSERT_EQ(whois.status, 0) << whois.err;
    const Workload found = std::get<Workload>(test::must(parser.parse(trim(whois.out))).value().data);
    EXPECT_EQ(fmt::format("{}\t{}\t{}\t{}\t{}", cgroup, found.runtime, found.container_id, found.pod_uid,
                          found.slurm_job),
              row);
    EXPECT_EQ(whois.out.find("\"\""), std::string::npos) << whois.out;
  }
}

}  // namespace
}  // namespace ww
