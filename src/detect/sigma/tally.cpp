#include "detect/sigma/tally.hpp"

namespace ww::detect::sigma {

using enum CorrelationType;

void Tally::add(const Correlation& correlation, Nanos now, const Sample& sample, std::size_t max_values) {
  if (correlation.type == temporal_ordered) {
    if (sample.input > marks_.size()) return;
    if (sample.input == marks_.size()) marks_.emplace_back();
    marks_[sample.input].ts = sample.input == 0 ? now : marks_[sample.input - 1].ts;
  } else if (correlation.type == temporal || correlation.type == value_count) {
    const std::uint64_t value = correlation.type == temporal ? sample.input : sample.value;
    std::erase_if(marks_, [&](const Mark& mark) { return mark.value == value; });
    if (marks_.size() >= max_values) marks_.erase(marks_.begin());
    marks_.push_back({now, value});
  } else {
    const Nanos grain = correlation.timespan / static_cast<Nanos>(exact_marks);
    if (marks_.size() < exact_marks || outlasts(marks_.back().ts, now, grain)) marks_.push_back({now});
    ++marks_.back().value;
    marks_.back().amount += sample.amount;
  }
}

void Tally::expire(Nanos now, Nanos timespan) {
  // A longer run of steps never started later than a shorter one, so this leaves no gap among them.
  std::erase_if(marks_, [&](const Mark& mark) { return outlasts(mark.ts, now, timespan); });
}

double Tally::measure(CorrelationType type) const {
  if (type != event_count && type != value_sum && type != value_avg)
    return static_cast<double>(marks_.size());
  double sum = 0;
  std::uint64_t events = 0;
  for (const Mark& mark : marks_) {
    sum += mark.amount;
    events += mark.value;
  }
  return type == value_avg ? sum / static_cast<double>(events) : sum;
}

}  // namespace ww::detect::sigma
