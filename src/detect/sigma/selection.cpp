#include "detect/sigma/selection.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "detect/sigma/text_value.hpp"

namespace ww::detect::sigma {
namespace {

using Op = Node::Op;

/// What a key such as `CommandLine|contains|all` says.
struct Key {
  std::string field;
  std::string type;  ///< the modifier that says what the values are: re, cidr, exists, fieldref or a relation
  std::string place;  ///< contains, startswith or endswith
  std::string regex_flags;
  std::vector<Respelling> respellings;
  std::optional<TimePart> part;
  bool all = false;
  bool cased = false;
  bool negated = false;
  bool expand = false;

  [[nodiscard]] Anchors anchors() const {
    if (place.empty()) return {!field.empty(), !field.empty()};
    return {place == "startswith", place == "endswith"};
  }
  [[nodiscard]] bool has_text_modifiers() const { return !place.empty() || !respellings.empty() || cased; }
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::optional<Respelling> read_respelling(std::string_view name) {
  if (name == "windash") return Respelling::windash;
  if (name == "utf16") return Respelling::utf16;
  if (name == "utf16le" || name == "wide") return Respelling::utf16le;
  if (name == "utf16be") return Respelling::utf16be;
  if (name == "base64") return Respelling::base64;
  if (name == "base64offset") return Respelling::base64offset;
  return std::nullopt;
}

Result<> choose(std::string& choice, std::string_view modifier) {
  if (!choice.empty()) return fail("the modifiers '{}' and '{}' exclude each other", choice, modifier);
  choice = modifier;
  return {};
}

Result<> add_modifier(Key& key, std::string_view name) {
  if (is_one_of(name, {"contains", "startswith", "endswith"})) return choose(key.place, name);
  if (is_one_of(name, {"re", "cidr", "exists", "fieldref", "lt", "lte", "gt", "gte"})) {
    return choose(key.type, name);
  }
  if (is_one_of(name, {"i", "m", "s", "ignorecase", "multiline", "dotall"})) {
    if (key.type != "re") return fail("the modifier '{}' must follow 're'", name);
    key.regex_flags += name == "dotall" ? 's' : name[0];
  } else if (const auto respelling = read_respelling(name)) {
    key.respellings.push_back(*respelling);
  } else if (const auto part = read_time_part(name)) {
    if (key.part) return fail("only one part of a time can be compared at once");
    key.part = part;
  } else if (name == "all") {
    key.all = true;
  } else if (name == "cased") {
    key.cased = true;
  } else if (name == "neq") {
    key.negated = true;
  } else if (name == "expand") {
    key.expand = true;
  } else {
    return fail("unknown modifier '{}'", name);
  }
  return {};
}

Result<Key> read_key(std::string_view text) {
  constexpr std::size_t max_modifiers = 8;
  const std::vector<std::string_view> words = split(text, "|");
  if (words.size() > max_modifiers + 1) return fail("a field takes at most {} modifiers", max_modifiers);
  Key key{.field = std::string(trim(words[0]))};
  for (std::size_t i = 1; i < words.size(); ++i) WW_TRY(add_modifier(key, trim(words[i])));

  if (key.part && (key.has_text_modifiers() || !(key.type.empty() || read_relation(key.type)))) {
    return fail("a part of a time is a number: it takes only lt, lte, gt, gte or neq");
  }
  if (key.type == "fieldref" ? !key.respellings.empty() : !key.type.empty() && key.has_text_modifiers()) {
    return fail("'{}' cannot be combined with these modifiers of text", key.type);
  }
  if (key.field.empty() && (key.part || !is_one_of(key.type, {"", "re"}))) {
    return fail("these modifiers need the name of a field");
  }
  if (!key.respellings.empty() &&
      (key.respellings.back() == Respelling::utf16 || key.respellings.back() == Respelling::utf16le ||
       key.respellings.back() == Respelling::utf16be)) {
    return fail("events hold UTF-8, so a UTF-16 modifier must be followed by base64 or base64offset");
  }
  return key;
}

class SelectionReader {
 public:
  SelectionReader(Detection& detection, Problems& problems) : detection_(detection), problems_(problems) {}

  NodeId selection(const Yaml& yaml) {
    if (yaml.kind == Yaml::Kind::scalar) return values(Key{}, yaml);
    if (yaml.items.empty()) problems_.error(yaml, "the selection '{}' is empty", yaml.key);
    if (yaml.kind == Yaml::Kind::map) return fields(yaml);
    std::vector<NodeId> choices;
    for (const Yaml& item : yaml.items) {
      if (item.kind != Yaml::Kind::scalar && item.items.empty()) problems_.error(item, "this item is empty");
      choices.push_back(item.kind == Yaml::Kind::map ? fields(item) : values(Key{}, item));
    }
    return detection_.add(Op::any, std::move(choices));
  }

 private:
  NodeId fields(const Yaml& map) {
    std::vector<NodeId> all;
    for (const Yaml& entry : map.items) {
      if (const Result<Key> key = read_key(entry.key)) {
        mention(key->field, entry);
        all.push_back(values(*key, entry));
      } else {
        problems_.error(entry, "{}", key.error().message);
      }
    }
    return detection_.add(Op::all, std::move(all));
  }

  NodeId values(const Key& key, const Yaml& yaml) {
    const bool list = yaml.kind == Yaml::Kind::list;
    if (list && yaml.items.empty()) problems_.error(yaml, "the list of values is empty");
    std::vector<NodeId> nodes;
    for (const Yaml& item : list ? std::span(yaml.items) : std::span(&yaml, 1)) {
      if (const Result<NodeId> node = value(key, item)) {
        nodes.push_back(*node);
      } else {
        problems_.error(item, "{}", node.error().message);
      }
    }
    const NodeId joined = detection_.add(key.all ? Op::all : Op::any, std::move(nodes));
    return key.negated ? detection_.add(Op::none, {joined}) : joined;
  }

  Result<NodeId> value(const Key& key, const Yaml& yaml) {
    if (yaml.kind == Yaml::Kind::map || yaml.kind == Yaml::Kind::list) {
      return fail("expected a single value; put text that holds ': ' or brackets in quotes");
    }
    const bool bare = key.type.empty() && !key.part && key.place.empty() && key.respellings.empty();
    // Events do not tell empty text from none.
    if (yaml.text.empty() && bare) return absent(key);
    if (yaml.kind == Yaml::Kind::null) return fail("these modifiers need a value");
    if (key.expand && std::count(yaml.text.begin(), yaml.text.end(), '%') >= 2) {
      detection_.placeholders.push_back({yaml.text, yaml.position()});
      return test(key, Present{});
    }
    if (!key.type.empty() || key.part) return typed_value(key, yaml);

    WW_LET(checks, text_checks(yaml.text, key.respellings, key.anchors(), key.cased));
    // 0x1f and 31.0 are other spellings of 31.
    if (const auto number = read_number(yaml.text);
        number && bare && !yaml.quoted && !key.field.empty() && !parse_number<std::int64_t>(yaml.text)) {
      checks.emplace_back(Comparison{.limit = *number});
    }
    std::vector<NodeId> spellings;
    spellings.reserve(checks.size());
    for (Check& check : checks) spellings.push_back(test(key, std::move(check)));
    return detection_.add(Op::any, std::move(spellings));
  }

  Result<NodeId> typed_value(const Key& key, const Yaml& yaml) {
    if (key.type == "re") {
      WW_LET(regex, compile_regex(yaml.text, key.regex_flags));
      return test(key, std::move(regex));
    }
    if (key.type == "cidr") {
      WW_LET(network, read_network(yaml.text));
      return test(key, network);
    }
    if (key.type == "exists") {
      const std::string answer = lowercase(yaml.text);
      if (!is_one_of(answer, {"true", "false", "yes", "no"})) return fail("'exists' takes true or false");
      return is_one_of(answer, {"true", "yes"}) ? test(key, Present{}) : absent(key);
    }
    if (key.type == "fieldref") {
      if (yaml.text.empty()) return fail("'fieldref' takes the name of a field");
      mention(yaml.text, yaml);
      return detection_.add({key.field, Plain{{.anchors = key.anchors()}, key.cased}, yaml.text});
    }
    const auto number = read_number(yaml.text);
    if (!number) return fail("'{}' is not a number", yaml.text);
    return test(key, Comparison{read_relation(key.type).value_or(Relation::eq), *number, key.part});
  }

  NodeId test(const Key& key, Check check) { return detection_.add({key.field, std::move(check)}); }
  NodeId absent(const Key& key) { return detection_.add(Op::none, {test(key, Present{})}); }

  void mention(const std::string& field, const Yaml& where) {
    std::vector<Mention>& known = detection_.fields;
    if (field.empty()) return;
    if (std::none_of(known.begin(), known.end(), [&](const Mention& other) { return other.name == field; })) {
      known.push_back({field, where.position()});
    }
  }

  Detection& detection_;
  Problems& problems_;
};

}  // namespace

NodeId read_selection(const Yaml& selection, Detection& detection, Problems& problems) {
  return SelectionReader(detection, problems).selection(selection);
}

}  // namespace ww::detect::sigma
