#include "store/store.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <thread>

#include "base/file.hpp"
#include "store/data_folder.hpp"
#include "support/child.hpp"
#include "support/must.hpp"
#include "support/temp_dir.hpp"

namespace ww::store {
namespace {

using namespace test;
using testing::HasSubstr;

constexpr std::uint64_t mebibyte = 1 << 20;

Event telemetry(Pid pid, Nanos age = 0) {
  return {.ts = unix_now() - age,
          .process = std::make_shared<Process>(Process{.pid = pid}),
          .data = ProcessExec{.argv = {std::string(700, 'x')}}};
}

Event alert(const std::string& id, Severity severity = Severity::high, std::uint32_t revision = 1,
            Nanos age = 0) {
  const Nanos ts = unix_now() - age;
  return {.ts = ts,
          .data = Alert{.id = id,
                        .revision = revision,
                        .severity = severity,
                        .summary = std::string(2000, 's'),
                        .last_seen = ts}};
}

AlertRow row_of(const Event& event) {
  return alert_row(event, *event.as<Alert>());
}

class Storage : public testing::Test {
 protected:
  void open() {
    store_.reset();
    store_ = must(Store::open(dir_.path(), retention_));
  }

  /// Waits until all that was added has been written.
  void settle() {
    ASSERT_TRUE(eventually([&] {
      const Health health = store_->health();
      return health.events.written + health.alerts.written == added_;
    })) << store_->health().trouble;
  }

  void add(const Event& event) {
    store_->add(event);
    ++added_;
  }

  /// Adds a megabyte at a time, and returns the most that the files took.
  std::uint64_t add_telemetry(int megabytes) {
    std::uint64_t peak = 0;
    for (int i = 0; i < megabytes && !HasFailure(); ++i) {
      for (int n = 0; n < 1000; ++n) add(telemetry(++last_pid_));
      settle();
      peak = std::max(peak, store_->health().bytes);
    }
    return peak;
  }

  bool has_event(Pid pid) { return !must(store_->reader().events({.pid = pid})).items.empty(); }
  bool has_alert(const std::string& id) { return must(store_->reader().alert(id)).has_value(); }

  /// The error for a database that must be refused, after a check that it was left alone.
  std::string refusal() {
    const std::string before = must(read_file(file_));
    const std::string error = error_of(Store::open(dir_.path(), retention_));
    EXPECT_TRUE(must(read_file(file_)) == before);
    return error;
  }

  TempDir dir_;
  const std::string file_ = dir_ / "events.db";
  Retention retention_{.event_age = day, .alert_age = 10 * day, .max_bytes = 1024 * mebibyte};
  std::unique_ptr<Store> store_;
  std::uint64_t added_ = 0;
  Pid last_pid_ = 0;
};

TEST_F(Storage, KeepsTheHighestRevisionAndNoTicks) {
  for (const std::uint32_t revision : {1, 3, 2}) {
    open();
    store_->add(alert("a", Severity::low, revision));
    store_->add({.ts = unix_now(), .data = Tick{}});
    store_->add(telemetry(revision));
  }
  open();
  const Page alerts = must(store_->reader().alerts({}));
  ASSERT_EQ(alerts.items.size(), 1);
  EXPECT_THAT(alerts.items[0], HasSubstr(R"("revision":3)"));
  EXPECT_EQ(must(store_->reader().events({})).items.size(), 3);
}

TEST_F(Storage, APageOfLargeRowsEndsEarlyAndGoesOn) {
  open();
  for (int i = 0; i < 700; ++i) add(alert(std::to_string(i)));
  settle();
  const Page first = must(store_->reader().alerts({.range = {.limit = 1000}}));
  ASSERT_TRUE(first.next);
  const Page rest = must(store_->reader().alerts({.range = {.after = first.next, .limit = 1000}}));
  EXPECT_EQ(first.items.size() + rest.items.size(), 700);
  EXPECT_FALSE(rest.next);
}

/// Runs in a child until it is killed, and writes to `progress` each number whose alert it has seen stored.
[[noreturn]] void store_for_ever(const std::string& folder, const Retention& retention, int progress,
                                 int number) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const auto store = Store::open(folder, retention);
  for (; store; ++number) {
    (*store)->add(alert(std::to_string(number)));
    for (Pid pid = 0; pid < 50; ++pid) (*store)->add(telemetry(pid));
    while (!(*store)->reader().alert(std::to_string(number)).value_or(std::nullopt)) ::usleep(100);
    if (::write(progress, &number, sizeof number) < 0) break;
  }
  ::_exit(1);
}

TEST_F(Storage, AKilledProcessLosesNoStoredAlert) {
  int last = 0;
  for (int round = 1; round <= 4; ++round) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe(ends.data()), 0);
    const Fd progress(ends[0]);
    const pid_t child = ::fork();
    ASSERT_GE(child, 0);
    if (child == 0) store_for_ever(dir_.path(), retention_, ends[1], last + 1);
    ::close(ends[1]);
    const int kill_at = last + 10 * round;
    while (::read(progress.get(), &last, sizeof last) > 0) {
      if (last == kill_at) ::kill(child, SIGKILL);
    }
    int status = 0;
    ASSERT_EQ(::waitpid(child, &status, 0), child);
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  }
  open();
  ASSERT_GE(last, 100);
  for (int number = 1; number <= last; ++number) EXPECT_TRUE(has_alert(std::to_string(number))) << number;
}

TEST_F(Storage, EventsAndAlertsEachHaveTheirAge) {
  open();
  add(telemetry(1, 23 * hour));
  add(telemetry(2, 25 * hour));
  add(alert("young", Severity::info, 1, 9 * day));
  add(alert("old", Severity::critical, 1, 11 * day));
  settle();
  EXPECT_TRUE(eventually([&] { return !has_event(2) && !has_alert("old"); }));
  EXPECT_TRUE(has_event(1));
  EXPECT_TRUE(has_alert("young"));
}

TEST_F(Storage, TheFilesStopGrowingAndTelemetryGoesFirst) {
  retention_.max_bytes = 4 * mebibyte;
  open();
  add(alert("oldest", Severity::info, 1, day));
  EXPECT_LE(add_telemetry(8), retention_.max_bytes);
  EXPECT_FALSE(has_event(1));
  EXPECT_TRUE(has_event(last_pid_ - 1000));
  EXPECT_TRUE(has_alert("oldest"));
  EXPECT_GT(store_->health().events.evicted, 5000);

  add(alert("grave", Severity::critical, 1, day));
  for (int i = 0; i < 2000; ++i) {
    add(alert(std::to_string(i), Severity::low));
    if (i % 500 == 499) settle();
  }
  EXPECT_LE(store_->health().bytes, retention_.max_bytes);
  EXPECT_FALSE(has_event(last_pid_));
  EXPECT_FALSE(has_alert("oldest"));
  EXPECT_TRUE(has_alert("grave"));
  EXPECT_TRUE(has_alert("1999"));
}

TEST_F(Storage, BusyReadersDoNotMakeTheLogGrow) {
  retention_.max_bytes = 4 * mebibyte;
  open();
  const std::jthread client([&](const std::stop_token& stop) {
    // Nothing matches, so each query reads every row.
    while (!stop.stop_requested())
      EXPECT_TRUE(store_->reader().events({.type = "Workload", .workload = "host"}));
  });
  EXPECT_LE(add_telemetry(6), retention_.max_bytes);
}

TEST_F(Storage, ALowerLimitShrinksTheFile) {
  open();
  add_telemetry(6);
  retention_.max_bytes = 2 * mebibyte;
  open();
  EXPECT_TRUE(eventually([&] { return store_->health().bytes <= retention_.max_bytes; }));
  EXPECT_TRUE(has_event(last_pid_));
}

TEST_F(Storage, AlertsOutlastFailingWritesAndLossesAreCounted) {
  open();
  add_telemetry(1);
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit none{.rlim_cur = 0, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &none);
  for (int i = 0; i < 10'000; ++i) add(telemetry(1));
  add(alert("waits"));
  eventually([&] { return store_->health().write_errors > 1; });
  const Health failing = store_->health();
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_THAT(failing.trouble, HasSubstr(file_ + ": disk I/O error: File too large"));
  EXPECT_EQ(failing.alerts.written, 0);
  EXPECT_GT(failing.events.dropped, 4000);
  added_ -= failing.events.dropped;
  settle();
  EXPECT_TRUE(has_alert("waits"));
  EXPECT_EQ(store_->health().trouble, "");
}

/// The data folder is a small file system, in a mount namespace that ends with the test's process.
class SmallDisk : public Storage {
 protected:
  void SetUp() override {
    if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        ::mount("tmpfs", dir_.path().c_str(), "tmpfs", 0, "size=48m,mode=700") != 0) {
      GTEST_SKIP() << "filling a disk needs the right to mount one";
    }
  }

  void TearDown() override {
    store_.reset();
    ::umount2(dir_.path().c_str(), MNT_DETACH);
  }

  void fill() {
    const Fd file(::open((dir_ / "filler").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    while (write_all(file.get(), std::string(page_bytes, 'f'))) {
    }
  }
};

TEST_F(SmallDisk, AFullDiskIsReportedAndStillTakesWhatIsNew) {
  open();
  add(alert("before"));
  add_telemetry(5);
  fill();
  add_telemetry(12);
  add(alert("during"));
  settle();
  EXPECT_THAT(store_->health().trouble, HasSubstr("is full"));
  EXPECT_TRUE(has_alert("before") && has_alert("during") && has_event(last_pid_ - 1000));

  ::unlink((dir_ / "filler").c_str());
  EXPECT_TRUE(eventually([&] { return store_->health().trouble.empty(); }));
  const std::uint64_t evicted = store_->health().events.evicted;
  add_telemetry(5);
  EXPECT_EQ(store_->health().events.evicted, evicted);

  store_.reset();
  fill();
  open();
  EXPECT_TRUE(has_alert("during"));
}

TEST_F(Storage, RefusesADatabaseFromANewerRelease) {
  open();
  store_.reset();
  must(must(Database::connect(file_)).script("PRAGMA user_version = 99"));
  EXPECT_THAT(refusal(), HasSubstr(file_ + " is from a newer release (schema 99"));
}

TEST_F(Storage, RefusesForeignFiles) {
  for (const std::string& content :
       {std::string("x"), std::string(page_bytes, '\0'), std::string(9000, 'n')}) {
    dir_.write("events.db", content);
    EXPECT_THAT(refusal(), HasSubstr("is not a warpwatch database"));
  }
  dir_.write("events.db", "");
  must(must(Database::connect(file_)).script("CREATE TABLE theirs (a)"));
  EXPECT_THAT(refusal(), HasSubstr("is not a warpwatch database"));
}

TEST_F(Storage, TakesOverFromAnInterruptedFirstStart) {
  dir_.write("events.db", "");
  must(must(Database::connect(file_)).script("PRAGMA auto_vacuum = INCREMENTAL"));
  ASSERT_FALSE(must(read_file(file_)).empty());
  open();
  add(alert("a"));
  settle();
}

TEST_F(Storage, RefusesADamagedDatabase) {
  open();
  add_telemetry(1);
  store_.reset();
  std::string bytes = must(read_file(file_));
  dir_.write("events.db", bytes.substr(0, bytes.size() / 2));
  EXPECT_THAT(refusal(), HasSubstr("is damaged"));
  dir_.write("events.db", bytes.replace(100 * page_bytes, page_bytes, page_bytes, 'z'));
  EXPECT_THAT(refusal(), HasSubstr("is damaged"));
}

TEST_F(Storage, RefusesLimitsThatWouldKeepNothing) {
  EXPECT_THAT(error_of(Store::open(dir_.path(), {day, day, 1000})), HasSubstr("needs at least"));
  EXPECT_THAT(error_of(Store::open(dir_.path(), {0, day, mebibyte})), HasSubstr("longer than 0"));
}

TEST(DataFolder, IsMadePrivateUnlessItIsShared) {
  const TempDir dir;
  const auto mode_after = [&](const std::string& name, mode_t mode) {
    ::chmod(dir.make_folder(name).c_str(), mode);
    struct stat status{};
    return prepare_folder(dir / name) && ::stat((dir / name).c_str(), &status) == 0 ? status.st_mode & 07777
                                                                                    : 0;
  };
  const std::string file = dir.write("shared/notes", "");
  EXPECT_EQ(mode_after("empty", 0777), 0700);
  EXPECT_EQ(mode_after("shared", 0755), 0755);
  EXPECT_EQ(mode_after("shared", 0777), 0);
  EXPECT_EQ(mode_after("tmp", 01777), 0);
  EXPECT_THAT(error_of(prepare_folder(file)), HasSubstr("Not a directory"));
}

TEST(Backlog, TelemetryNeverDisplacesAnAlert) {
  Backlog backlog(10'000);
  backlog.add(row_of(alert("before", Severity::info)));
  for (Pid pid = 0; pid < 100; ++pid) backlog.add(event_row(telemetry(pid)));
  backlog.add(row_of(alert("after", Severity::info)));
  EXPECT_EQ(backlog.alerts(), 2);
  EXPECT_LE(backlog.event_bytes(), 10'000);
  EXPECT_EQ(backlog.events() + backlog.dropped_events(), 100);
}

TEST(Backlog, KeepsTheLatestRevisionsOfTheMostSevereAlerts) {
  Backlog backlog(5000);
  backlog.add(row_of(alert("low", Severity::low)));
  for (const std::uint32_t revision : {1, 7, 4})
    backlog.add(row_of(alert("busy", Severity::medium, revision)));
  EXPECT_EQ(backlog.dropped_alerts(), 0);
  backlog.add(row_of(alert("grave", Severity::critical)));
  backlog.add(row_of(alert("slight", Severity::info)));
  EXPECT_EQ(backlog.dropped_alerts(), 2);
  const Batch batch = backlog.take(mebibyte, 0);
  ASSERT_EQ(batch.alerts.size(), 2);
  EXPECT_EQ(batch.alerts[0].id, "grave");
  EXPECT_EQ(batch.alerts[1].revision, 7);
}

}  // namespace
}  // namespace ww::store
