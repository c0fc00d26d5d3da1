#include "store/writer.hpp"

#include <chrono>

#include "base/log.hpp"

namespace ww::store {
namespace {

constexpr std::size_t backlog_bytes = 4 << 20;
/// How long telemetry waits for company, and how long a failed write waits to be tried again.
constexpr std::chrono::milliseconds pause{250};

template <class AnyRow>
Result<> commit(Database& db, const std::vector<AnyRow>& rows) {
  return db.transaction([&]() -> Result<> {
    for (const AnyRow& row : rows) WW_TRY(insert(db, row));
    return {};
  });
}

}  // namespace

Writer::Writer(Database db, Turns& queries, const std::string& path, const Retention& retention)
    : path_(path),
      budget_(retention.max_bytes),
      db_(std::move(db)),
      janitor_(db_, queries, path, retention),
      backlog_(backlog_bytes),
      thread_([this] { run(); }) {}

Writer::~Writer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
  if (backlog_.alerts() + backlog_.events() > 0) {
    log::error("{} alerts and {} events could not be stored: {}", backlog_.alerts(), backlog_.events(),
               health_.trouble);
  }
}

void Writer::add(const Event& event) {
  if (const auto* alert = event.as<Alert>()) {
    AlertRow row = alert_row(event, *alert);
    const std::lock_guard lock(mutex_);
    backlog_.add(std::move(row));
    wake_.notify_one();
  } else if (event.as<Tick>() == nullptr) {
    EventRow row = event_row(event);
    const std::lock_guard lock(mutex_);
    const bool was_short = backlog_.event_bytes() < budget_.batch_bytes;
    backlog_.add(std::move(row));
    if (was_short && backlog_.event_bytes() >= budget_.batch_bytes) wake_.notify_one();
  }
}

Health Writer::health() const {
  const std::uint64_t bytes = bytes_on_disk(path_);
  const std::lock_guard lock(mutex_);
  Health health = health_;
  health.bytes = bytes;
  health.events.queued = backlog_.events();
  health.events.dropped = backlog_.dropped_events();
  health.alerts.queued = backlog_.alerts();
  health.alerts.dropped = backlog_.dropped_alerts();
  return health;
}

void Writer::run() {
  Result<bool> more_to_tidy = true;
  int failures_while_stopping = 0;
  std::unique_lock lock(mutex_);
  while (true) {
    if (!more_to_tidy) {
      wake_.wait_for(lock, pause, [&] { return stopping_; });
    } else if (!*more_to_tidy) {
      wake_.wait_for(lock, pause, [&] {
        return stopping_ || backlog_.alerts() > 0 || backlog_.event_bytes() >= budget_.batch_bytes;
      });
    }
    // A first failure may have freed the reserve, so it is worth one more try.
    if (stopping_ && (backlog_.alerts() + backlog_.events() == 0 || failures_while_stopping == 2)) return;
    const bool hold_events = janitor_.over_budget() && !stopping_;
    Batch batch = backlog_.take(budget_.batch_bytes, hold_events ? 0 : budget_.batch_bytes);
    const std::size_t alerts = batch.alerts.size();
    const std::size_t events = batch.events.size();
    lock.unlock();

    const Result<> written = write(batch);
    if (!written && db_.out_of_space()) janitor_.on_full_disk();
    more_to_tidy = janitor_.tidy();
    if (!more_to_tidy && db_.out_of_space()) janitor_.on_full_disk();
    if (!written) more_to_tidy = tl::unexpected(written.error());

    lock.lock();
    health_.alerts.written += alerts - batch.alerts.size();
    health_.events.written += events - batch.events.size();
    backlog_.put_back(std::move(batch));
    if (stopping_ && !written) ++failures_while_stopping;
    const std::vector<std::string> news = account(more_to_tidy);
    // A stalled log must not hold up add().
    lock.unlock();
    for (const std::string& line : news) log::warn("{}", line);
    lock.lock();
  }
}

/// Leaves in `batch` what it could not write.
Result<> Writer::write(Batch& batch) {
  if (!batch.alerts.empty()) {
    // Any commit survives the death of the process. Only alerts pay for surviving a power cut too.
    WW_TRY(db_.script("PRAGMA synchronous = FULL"));
    WW_TRY(commit(db_, batch.alerts));
    batch.alerts.clear();
    WW_TRY(db_.script("PRAGMA synchronous = NORMAL"));
  }
  if (!batch.events.empty()) WW_TRY(commit(db_, batch.events));
  batch.events.clear();
  return {};
}

std::vector<std::string> Writer::account(const Result<bool>& outcome) {
  std::vector<std::string> news;
  health_.events.evicted = janitor_.evictions().events;
  health_.alerts.evicted = janitor_.evictions().alerts;
  if (!outcome) ++health_.write_errors;

  std::string trouble = outcome ? "" : outcome.error().message;
  if (janitor_.disk_is_full()) trouble = fmt::format("the disk that holds {} is full", path_);
  if (trouble != health_.trouble) {
    news.push_back(trouble.empty() ? "the store is working again" : "the store is in trouble: " + trouble);
    health_.trouble = std::move(trouble);
  }

  const std::uint64_t drops = backlog_.dropped_events() + backlog_.dropped_alerts();
  if (drops > drops_reported_ && boot_now() >= next_drop_warning_) {
    news.push_back(
        fmt::format("the store cannot keep up, and has dropped {} events and {} alerts in this run",
                    backlog_.dropped_events(), backlog_.dropped_alerts()));
    drops_reported_ = drops;
    next_drop_warning_ = boot_now() + minute;
  }
  return news;
}

}  // namespace ww::store
