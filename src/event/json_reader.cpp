// Fills an Event straight from the parser's callbacks. Building a JSON tree first takes twice as long.
#include <boost/json/basic_parser_impl.hpp>
#include <vector>

#include "event/json.hpp"
#include "event/shape.hpp"

namespace ww {
namespace {

namespace json = boost::json;
using Kind = Shape::Kind;

/// Keeps sums of times and durations far from overflow. It falls in the year 2116.
constexpr Nanos latest_time = Nanos{1} << 62;

std::string_view expected_text(const Shape& shape) {
  constexpr std::array<std::string_view, 6> texts{"text", "true or false", "a whole number",
                                                  "text", "an object",     "a list"};
  return texts[static_cast<std::size_t>(shape.kind)];
}

class Handler {
 public:
  static constexpr std::size_t max_object_size = -1, max_array_size = -1, max_key_size = -1,
                               max_string_size = -1;

  Event* event = nullptr;
  std::optional<EventType> type;
  bool has_type = false;
  bool has_time = false;
  bool data_skipped = false;  ///< `data` came before a known `type`
  std::string problem;

  void start(Event& target) {
    event = &target;
    has_time = data_skipped = false;
    skipping_ = 0;
    open_.clear();
    parts_.clear();
    problem.clear();
    next_ = {&envelope_shape(), event};
  }

  bool on_object_begin(json::error_code& ec) { return open(Kind::record, ec); }
  bool on_array_begin(json::error_code& ec) { return open(Kind::list, ec); }
  bool on_object_end(std::size_t, json::error_code&) { return close(); }
  bool on_array_end(std::size_t, json::error_code&) { return close(); }
  bool on_key_part(json::string_view part, std::size_t, json::error_code&) { return keep(part); }
  bool on_string_part(json::string_view part, std::size_t, json::error_code&) { return keep(part); }

  bool on_key(json::string_view last, std::size_t, json::error_code&) {
    if (skipping_ == 0) select(whole(last));
    parts_.clear();
    return true;
  }

  bool on_string(json::string_view last, std::size_t, json::error_code& ec) {
    const bool accepted = set_text(whole(last), ec);
    parts_.clear();
    return accepted;
  }

  bool on_int64(std::int64_t value, json::string_view, json::error_code& ec) {
    return set_number(static_cast<std::uint64_t>(value), value < 0, ec);
  }
  bool on_uint64(std::uint64_t value, json::string_view, json::error_code& ec) {
    return set_number(value, false, ec);
  }
  bool on_double(double, json::string_view, json::error_code& ec) {
    const Slot slot = take();
    return slot.shape == nullptr || mismatch(*slot.shape, ec);
  }
  bool on_bool(bool value, json::error_code& ec) {
    const Slot slot = take();
    if (slot.shape == nullptr) return true;
    if (slot.shape->kind != Kind::flag) return mismatch(*slot.shape, ec);
    *static_cast<bool*>(slot.value) = value;
    return true;
  }
  bool on_null(json::error_code& ec) { return !open_.empty() || mismatch(envelope_shape(), ec); }

  static bool on_document_begin(json::error_code&) { return true; }
  static bool on_document_end(json::error_code&) { return true; }
  static bool on_number_part(json::string_view, json::error_code&) { return true; }
  static bool on_comment_part(json::string_view, json::error_code&) { return true; }
  static bool on_comment(json::string_view, json::error_code&) { return true; }

 private:
  /// Where a value goes. Without a shape, it is skipped.
  struct Slot {
    const Shape* shape = nullptr;
    void* value = nullptr;
  };
  struct Open {
    Slot slot;
    std::string_view key;
    std::size_t expected_member = 0;
  };

  bool keep(json::string_view part) {
    parts_.append(part.data(), part.size());
    return true;
  }

  std::string_view whole(json::string_view last) {
    if (parts_.empty()) return {last.data(), last.size()};
    keep(last);
    return parts_;
  }

  void select(std::string_view key) {
    Open& record = open_.back();
    next_ = {};
    if (open_.size() == 1 && select_in_envelope(key)) return;
    // Our own writer keeps the members' order, so the search starts after the last one found.
    const std::span<const Member> members = record.slot.shape->members;
    for (std::size_t tried = 0, i = record.expected_member; tried < members.size(); ++tried, ++i) {
      if (i == members.size()) i = 0;
      if (members[i].name != key) continue;
      record.key = members[i].name;
      record.expected_member = i + 1;
      next_ = {members[i].shape, members[i].in(record.slot.value)};
      return;
    }
  }

  bool select_in_envelope(std::string_view key) {
    static constexpr Shape text{.kind = Kind::text};
    if (key == "type") {
      open_.back().key = "type";
      next_ = {&text, nullptr};
    } else if (key == "data") {
      open_.back().key = "data";
      data_skipped = !type;
      if (type) next_ = {&payload_shape(*type), reset_payload(*event, *type)};
    } else {
      return false;
    }
    return true;
  }

  Slot take() {
    if (skipping_ > 0) return {};
    Slot slot = next_;
    if (!open_.empty() && open_.back().slot.shape->kind == Kind::list) {
      const Slot list = open_.back().slot;
      slot = {list.shape->item, list.shape->add(list.value)};
    }
    if (slot.shape != nullptr && slot.shape->kind == Kind::maybe)
      slot = {slot.shape->item, slot.shape->add(slot.value)};
    return slot;
  }

  bool open(Kind kind, json::error_code& ec) {
    const Slot slot = take();
    if (slot.shape == nullptr) {
      ++skipping_;
      return true;
    }
    if (slot.shape->kind != kind) return mismatch(*slot.shape, ec);
    open_.push_back({slot});
    return true;
  }

  bool close() {
    if (skipping_ > 0) {
      --skipping_;
    } else {
      open_.pop_back();
    }
    return true;
  }

  bool set_text(std::string_view text, json::error_code& ec) {
    const Slot slot = take();
    if (slot.shape == nullptr) return true;
    if (slot.value == nullptr) {
      has_type = true;
      type = find_type(text);
    } else if (slot.shape->kind == Kind::text) {
      static_cast<std::string*>(slot.value)->assign(text);
    } else if (slot.shape->kind == Kind::choice) {
      const auto choices = slot.shape->choices;
      const auto found = std::find(choices.begin(), choices.end(), text);
      if (found == choices.end()) return refuse(fmt::format("unknown value '{}'", text), ec);
      slot.shape->store(slot.value, found - choices.begin());
    } else {
      return mismatch(*slot.shape, ec);
    }
    return true;
  }

  bool set_number(std::uint64_t bits, bool negative, json::error_code& ec) {
    const Slot slot = take();
    if (slot.shape == nullptr) return true;
    if (slot.shape->kind != Kind::number) return mismatch(*slot.shape, ec);
    const bool is_time = slot.shape->max == static_cast<std::uint64_t>(std::numeric_limits<Nanos>::max());
    const bool fits = is_time    ? bits < static_cast<std::uint64_t>(latest_time)
                      : negative ? static_cast<std::int64_t>(bits) >= slot.shape->min
                                 : bits <= slot.shape->max;
    if (!fits) return refuse("the number is out of range", ec);
    slot.shape->store(slot.value, bits);
    has_time |= slot.value == &event->ts;
    return true;
  }

  bool mismatch(const Shape& shape, json::error_code& ec) {
    return refuse(fmt::format("expected {}", expected_text(shape)), ec);
  }

  bool refuse(std::string_view cause, json::error_code& ec) {
    for (const Open& level : open_) {
      if (!level.key.empty()) problem.append(problem.empty() ? "" : ".").append(level.key);
    }
    problem.append(problem.empty() ? "" : ": ").append(cause);
    ec = json::error::syntax;
    return false;
  }

  std::vector<Open> open_;
  Slot next_;
  std::size_t skipping_ = 0;  ///< depth within a value that is being skipped
  std::string parts_;
};

}  // namespace

struct EventParser::State {
  json::basic_parser<Handler> parser{json::parse_options{}};

  Result<> run(std::string_view line, Event& event) {
    parser.reset();
    parser.handler().start(event);
    json::error_code ec;
    const std::size_t used = parser.write_some(false, line.data(), line.size(), ec);
    const std::string& problem = parser.handler().problem;
    if (!problem.empty()) return fail("{}: {}", used + 1, problem);
    if (ec) return fail("{}: not valid JSON: {}", used + 1, ec.message());
    if (used < line.size()) return fail("{}: text follows the event; write one event a line", used + 1);
    return {};
  }
};

EventParser::EventParser() : state_(std::make_unique<State>()) {}
EventParser::~EventParser() = default;

Result<std::optional<Event>> EventParser::parse(std::string_view line) {
  Handler& handler = state_->parser.handler();
  handler.type.reset();
  handler.has_type = false;
  Result<std::optional<Event>> result(tl::in_place, std::in_place);
  Event& event = **result;
  WW_TRY(state_->run(line, event));
  if (!handler.has_type) return fail("1: the event has no 'type'");
  if (!handler.has_time) return fail("1: the event has no 'ts'");
  if (!handler.type) return std::optional<Event>();
  if (handler.data_skipped) {  // keys in another order, as `jq -S` leaves them: read again, knowing the type
    event = {};
    WW_TRY(state_->run(line, event));
  }
  if (event.data.index() != *handler.type) reset_payload(event, *handler.type);
  return result;
}

}  // namespace ww
