// Finds which of many literals occur in a text, in one pass and ignoring ASCII case (Aho-Corasick).
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "detect/sigma/check.hpp"

namespace ww::detect::sigma {

class LiteralSearch {
 public:
  /// A literal's id is its index. None may be empty, and no two the same but for case.
  explicit LiteralSearch(std::span<const Literal> literals = {});

  /// Adds to what has been found since clear().
  void scan(std::string_view text);
  void clear();
  [[nodiscard]] bool has(std::uint32_t literal) const { return seen_[literal] != 0; }
  [[nodiscard]] std::span<const std::uint32_t> found() const { return found_; }

 private:
  static constexpr std::uint32_t no_literal = UINT32_MAX;

  /// A prefix of some literal. States are numbered breadth first, so a state's children are neighbours.
  struct State {
    std::uint32_t first_child = 0;
    std::uint32_t fallback = 0;          ///< the longest proper suffix that is a state
    std::uint32_t literal = no_literal;  ///< the longest literal that ends here
    std::uint8_t children = 0;
    std::uint8_t symbol = 0;  ///< the last of the prefix
  };

  void build_tree(std::span<const Literal> literals);
  void link_states();
  [[nodiscard]] std::uint32_t step(std::uint32_t state, std::uint8_t symbol) const;
  void report(std::uint32_t literal);

  std::array<std::uint8_t, 256> symbols_{};  ///< by byte; all that no literal holds share one
  std::vector<State> states_;
  /// Ordinary text stays near the root. Only those states get a row of ready transitions, which bounds the
  /// table; deeper ones search their children and fall back.
  std::vector<std::uint16_t> rows_;
  std::uint32_t row_count_ = 0;
  unsigned row_shift_ = 0;
  std::vector<std::uint32_t> shorter_;  ///< by literal: the longest literal that is a proper suffix of it
  std::vector<std::uint8_t> seen_;
  std::vector<std::uint32_t> found_;
};

}  // namespace ww::detect::sigma
