#include "detect/sigma/condition.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/text.hpp"
#include "detect/sigma/selection.hpp"

namespace ww::detect::sigma {
namespace {

using Op = Node::Op;

/// Parsing and evaluation both recurse.
constexpr int max_depth = 64;
constexpr std::size_t max_words = 2000;

struct Selection {
  std::string_view name;
  NodeId node;
};

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!(text = trim(text)).empty()) {
    words.push_back(text.substr(0, std::max<std::size_t>(1, text.find_first_of(" \t\r\n()|"))));
    text.remove_prefix(words.back().size());
  }
  return words;
}

/// From the loosest to the tightest: or, and, not, `1 of`, brackets.
class ConditionParser {
 public:
  ConditionParser(std::string_view text, std::span<const Selection> selections, Detection& detection)
      : words_(words_of(text)), selections_(selections), detection_(detection) {}

  Result<NodeId> parse() {
    if (words_.size() > max_words) return fail("it has more than {} words", max_words);
    WW_LET(root, joined(Op::any, 0));
    if (take("|")) return fail("aggregation after '|' belongs to Sigma 1; write a correlation");
    if (next_ < words_.size()) return fail("expected 'and' or 'or' before '{}'", words_[next_]);
    return root;
  }

 private:
  bool take(std::string_view word) {
    if (next_ == words_.size() || lowercase(words_[next_]) != word) return false;
    ++next_;
    return true;
  }

  Result<NodeId> joined(Op op, int depth) {
    std::vector<NodeId> parts;
    do {
      WW_LET(part, op == Op::any ? joined(Op::all, depth) : term(depth));
      parts.push_back(part);
    } while (take(op == Op::any ? "or" : "and"));
    return detection_.add(op, std::move(parts));
  }

  Result<NodeId> term(int depth) {
    if (depth > max_depth) return fail("it is nested more than {} deep", max_depth);
    if (take("not")) {
      WW_LET(inner, term(depth + 1));
      return detection_.add(Op::none, {inner});
    }
    if (take("(")) {
      WW_LET(inner, joined(Op::any, depth + 1));
      if (!take(")")) return fail("a bracket is not closed");
      return inner;
    }
    if (next_ == words_.size()) return fail("it ends where the name of a selection should be");
    const std::string_view word = words_[next_++];
    if (take("of")) return quantified(lowercase(word));
    for (const Selection& selection : selections_) {
      if (selection.name == word) return selection.node;
    }
    if (word.find('*') != std::string_view::npos)
      return fail("'{}' needs '1 of' or 'all of' before it", word);
    return fail("there is no selection named '{}'", word);
  }

  Result<NodeId> quantified(const std::string& amount) {
    if (amount != "1" && amount != "any" && amount != "all") {
      return fail("'{} of' is not Sigma; write '1 of' or 'all of'", amount);
    }
    if (next_ == words_.size()) return fail("'{} of' needs a pattern or 'them' after it", amount);
    const std::string pattern(words_[next_++]);
    std::vector<NodeId> chosen;
    for (const auto& [name, node] : selections_) {
      if (pattern == "them" ? !name.starts_with('_') : glob_matches(pattern, name)) chosen.push_back(node);
    }
    if (chosen.empty()) return fail("no selection matches '{}'", pattern);
    return detection_.add(amount == "all" ? Op::all : Op::any, std::move(chosen));
  }

  std::vector<std::string_view> words_;
  std::size_t next_ = 0;
  std::span<const Selection> selections_;
  Detection& detection_;
};

/// The nodes before `first_of_condition` belong to selections, and count as false.
bool holds_with_no_selection(const Detection& detection, NodeId id, std::size_t first_of_condition) {
  if (id < first_of_condition) return false;
  const Node& node = detection.nodes[id];
  const auto count = std::count_if(node.children.begin(), node.children.end(), [&](NodeId child) {
    return holds_with_no_selection(detection, child, first_of_condition);
  });
  if (node.op == Op::all) return count == std::ssize(node.children);
  return (count > 0) == (node.op == Op::any);
}

}  // namespace

Detection read_detection(const Yaml& map, Problems& problems, std::string_view other_key) {
  Detection detection;
  if (map.kind != Yaml::Kind::map) {
    problems.error(map, "'{}' must be a map of selections and a condition", map.key);
    return detection;
  }
  std::vector<Selection> selections;
  for (const Yaml& entry : map.items) {
    if (entry.key == "condition" || entry.key == other_key) continue;
    selections.push_back({entry.key, read_selection(entry, detection, problems)});
  }
  const std::size_t first_of_condition = detection.nodes.size();

  const Yaml* condition = map.find("condition");
  if (condition == nullptr || (condition->kind != Yaml::Kind::scalar && condition->items.empty())) {
    problems.error(condition != nullptr ? *condition : map, "'condition' is missing");
  }
  std::vector<NodeId> choices;
  for (const Yaml* text : problems.scalars(condition)) {
    if (const Result<NodeId> node = ConditionParser(text->text, selections, detection).parse()) {
      choices.push_back(*node);
    } else {
      problems.error(*text, "bad condition: {}", node.error().message);
    }
  }
  detection.root = detection.add(Op::any, std::move(choices));
  detection.holds_by_default = holds_with_no_selection(detection, detection.root, first_of_condition);
  return detection;
}

}  // namespace ww::detect::sigma
