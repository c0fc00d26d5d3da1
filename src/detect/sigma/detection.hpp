// The `detection` of a rule or the `filter` of a filter, as a Boolean expression over named fields.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "detect/sigma/check.hpp"

namespace ww::detect::sigma {

/// Holds if any value of the field passes the check.
struct Test {
  std::string field;  ///< empty for keywords
  Check check;
  std::string other_field;  ///< for `fieldref`: the check is Plain, and this field gives its text
};

using NodeId = std::uint32_t;

struct Node {
  enum class Op : std::uint8_t { test, any, all, none };

  Op op = Op::test;
  std::uint32_t test = 0;
  std::vector<NodeId> children;  ///< always earlier nodes; a selection may be the child of several
};

/// A field or rule that a document names, and where.
struct Mention {
  std::string name;
  std::string position;
};

struct Detection {
  std::vector<Test> tests;
  std::vector<Node> nodes;
  NodeId root = 0;
  /// The condition's value for an event that matches no selection.
  bool holds_by_default = false;
  std::vector<Mention> fields;        ///< the first mention of each
  std::vector<Mention> placeholders;  ///< values under `expand`

  NodeId add(Test test) {
    nodes.push_back({.test = static_cast<std::uint32_t>(tests.size())});
    tests.push_back(std::move(test));
    return static_cast<NodeId>(nodes.size() - 1);
  }

  NodeId add(Node::Op op, std::vector<NodeId> children) {
    if (children.size() == 1 && op != Node::Op::none) return children[0];
    nodes.push_back({.op = op, .children = std::move(children)});
    return static_cast<NodeId>(nodes.size() - 1);
  }
};

}  // namespace ww::detect::sigma
