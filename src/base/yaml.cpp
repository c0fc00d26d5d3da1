#include "base/yaml.hpp"

#include <yaml-cpp/anchor.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "base/text.hpp"

namespace ww {
namespace {

/// Aliases are copied, so a few lines could otherwise ask for gigabytes.
constexpr std::size_t max_values = 500'000;

std::size_t count_values(const Yaml& value) {
  std::size_t count = 1 + value.text.size() / 128;
  for (const Yaml& item : value.items) count += count_values(item);
  return count;
}

/// Builds values from the parser's events. Faults are thrown in the parser's own exception type.
class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(std::string_view file) : file_(std::make_shared<const std::string>(file)) {}

  std::vector<Yaml> documents;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // On a stray comma the parser starts the same empty document again, for ever.
    if (mark.pos == document_start_) throw YAML::ParserException(mark, "unexpected character");
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(make(Yaml::Kind::null, mark), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw YAML::ParserException(mark, "an alias refers to the value that holds it");
    charge(found->second, mark);
    add(found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Yaml value = make(Yaml::Kind::scalar, mark);
    value.text = valid_utf8(text);
    value.quoted = tag != "?";
    add(std::move(value), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_.push_back({make(Yaml::Kind::list, mark), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_.push_back({make(Yaml::Kind::map, mark), anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Yaml value;
    YAML::anchor_t anchor;
    std::optional<Yaml> key;
    std::set<std::string> keys;
  };

  [[nodiscard]] Yaml make(Yaml::Kind kind, const YAML::Mark& mark) const {
    return {.kind = kind, .file = file_, .line = mark.line + 1, .column = mark.column + 1};
  }

  static YAML::Mark mark_of(const Yaml& value) {
    YAML::Mark mark;
    mark.line = value.line - 1;
    mark.column = value.column - 1;
    return mark;
  }

  void charge(const Yaml& copied, const YAML::Mark& mark) {
    copies_ += count_values(copied);
    if (copies_ > max_values) throw YAML::ParserException(mark, "aliases expand to too many values");
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    add(std::move(done.value), done.anchor);
  }

  void add(Yaml value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge(value, mark_of(value));
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      if (value.kind != Yaml::Kind::null) documents.push_back(std::move(value));
      return;
    }
    Open& parent = open_.back();
    if (parent.value.kind == Yaml::Kind::map && !parent.key) {
      if (value.kind != Yaml::Kind::scalar) throw YAML::ParserException(mark_of(value), "a key must be text");
      if (!parent.keys.insert(value.text).second) {
        throw YAML::ParserException(mark_of(value), fmt::format("the key '{}' is repeated", value.text));
      }
      parent.key = std::move(value);
      return;
    }
    if (parent.key) {
      value.key = std::move(parent.key->text);
      value.line = parent.key->line;
      value.column = parent.key->column;
      parent.key.reset();
    }
    parent.value.items.push_back(std::move(value));
  }

  std::shared_ptr<const std::string> file_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Yaml> anchors_;
  std::size_t copies_ = 0;
  int document_start_ = -1;
};

std::string subject(const Yaml& value) {
  return value.key.empty() ? "this" : fmt::format("'{}'", value.key);
}

}  // namespace

const Yaml* Yaml::find(std::string_view name) const {
  if (kind != Kind::map) return nullptr;
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const Yaml& item) { return item.key == name; });
  return found == items.end() ? nullptr : &*found;
}

std::string Yaml::position() const {
  return fmt::format("{}:{}:{}", file ? *file : "", line, column);
}

tl::unexpected<Error> Yaml::error(std::string_view cause) const {
  return fail("{}: {}", position(), cause);
}

Result<> Yaml::expect_keys(std::span<const std::string_view> known) const {
  if (kind == Kind::null) return {};
  const std::string names = join(std::vector<std::string>(known.begin(), known.end()), ", ");
  if (kind != Kind::map)
    return error(fmt::format("{} must be a map with keys from: {}", subject(*this), names));
  for (const Yaml& item : items) {
    if (std::find(known.begin(), known.end(), item.key) == known.end()) {
      return item.error(fmt::format("unknown key '{}'; the keys here are: {}", item.key, names));
    }
  }
  return {};
}

Result<std::string> Yaml::as_text() const {
  if (kind != Kind::scalar) return error(fmt::format("{} must be a single value", subject(*this)));
  return text;
}

Result<bool> Yaml::as_flag() const {
  const std::string lower = lowercase(text);
  if (lower != "true" && lower != "false")
    return error(fmt::format("{} must be true or false", subject(*this)));
  return lower == "true";
}

Result<std::vector<std::string>> Yaml::as_texts() const {
  if (kind == Kind::scalar) return std::vector{text};
  if (kind == Kind::map) return error(fmt::format("{} must be a list", subject(*this)));
  std::vector<std::string> texts;
  for (const Yaml& item : items) {
    WW_LET(value, item.as_text());
    texts.push_back(std::move(value));
  }
  return texts;
}

Result<std::vector<Yaml>> parse_yaml(std::string_view text, std::string_view file) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return fail("{}:1:1: the file is UTF-16; save it as UTF-8", file);
  }
  std::string plain;
  text = without_bom(text);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") plain += text[i] == '\r' ? '\n' : text[i];
  }
  std::istringstream stream(plain);
  Builder builder(file);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::DeepRecursion& problem) {
    return fail("{}:{}:{}: values are nested too deeply", file, problem.mark.line + 1,
                problem.mark.column + 1);
  } catch (const YAML::Exception& problem) {
    return fail("{}:{}:{}: {}", file, problem.mark.line + 1, problem.mark.column + 1, problem.msg);
  }
  return std::move(builder.documents);
}

}  // namespace ww
