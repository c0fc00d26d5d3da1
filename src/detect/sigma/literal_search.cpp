#include "detect/sigma/literal_search.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"

namespace ww::detect::sigma {
namespace {

/// The ends of the text are symbols too, so that anchored literals need no second look.
constexpr std::uint8_t text_start = 1;
constexpr std::uint8_t text_end = 2;
constexpr std::uint8_t first_byte_symbol = 3;

constexpr std::uint32_t max_rows = 1024;
/// Set in a row's entry if a literal ends at the state that it leads to.
constexpr std::uint16_t ends_literal = 0x8000;

}  // namespace

LiteralSearch::LiteralSearch(std::span<const Literal> literals)
    : shorter_(literals.size(), no_literal), seen_(literals.size()) {
  // With upper case folded away there are at most 230 bytes, so symbols fit in one.
  std::uint8_t count = first_byte_symbol;
  for (const Literal& literal : literals) {
    for (const char byte : lowercase(literal.text)) {
      std::uint8_t& symbol = symbols_[static_cast<unsigned char>(byte)];
      if (symbol == 0) symbol = count++;
    }
  }
  for (int letter = 0; letter < 26; ++letter) symbols_['A' + letter] = symbols_['a' + letter];
  row_shift_ = std::bit_width(count - 1U);
  build_tree(literals);
  link_states();
}

void LiteralSearch::build_tree(std::span<const Literal> literals) {
  std::vector<std::pair<std::string, std::uint32_t>> sorted;
  for (const auto& [text, anchors] : literals) {
    std::string word(anchors.start ? 1 : 0, text_start);
    for (const char byte : text) word += static_cast<char>(symbols_[static_cast<unsigned char>(byte)]);
    word.append(anchors.end ? 1 : 0, text_end);
    sorted.emplace_back(std::move(word), sorted.size());
  }
  std::sort(sorted.begin(), sorted.end());

  // By state: the run of `sorted` that shares its prefix.
  struct Run {
    std::size_t first, last, depth;
  };
  std::vector<Run> runs{{0, sorted.size(), 0}};
  states_.resize(1);
  for (std::size_t state = 0; state < states_.size(); ++state) {
    auto [first, last, depth] = runs[state];
    if (first < last && sorted[first].first.size() == depth) states_[state].literal = sorted[first++].second;
    states_[state].first_child = static_cast<std::uint32_t>(states_.size());
    while (first < last) {
      const char symbol = sorted[first].first[depth];
      std::size_t end = first;
      while (end < last && sorted[end].first[depth] == symbol) ++end;
      states_.push_back({.symbol = static_cast<std::uint8_t>(symbol)});
      runs.push_back({first, end, depth + 1});
      ++states_[state].children;
      first = end;
    }
  }
  states_.shrink_to_fit();
}

/// A fallback is shallower than its state, so in this order it is always complete before it is needed.
void LiteralSearch::link_states() {
  while (row_count_ < max_rows && row_count_ < states_.size() &&
         states_[row_count_].first_child + states_[row_count_].children <= ends_literal) {
    ++row_count_;
  }
  const std::size_t width = std::size_t{1} << row_shift_;
  rows_.resize(row_count_ * width);
  for (std::uint32_t id = 0; id < states_.size(); ++id) {
    State& state = states_[id];
    if (id != 0) {
      const std::uint32_t inherited = states_[state.fallback].literal;
      (state.literal == no_literal ? state.literal : shorter_[state.literal]) = inherited;
      if (id < row_count_) std::copy_n(&rows_[state.fallback * width], width, &rows_[id * width]);
    }
    for (std::uint32_t child = state.first_child; child < state.first_child + state.children; ++child) {
      if (id != 0) states_[child].fallback = step(state.fallback, states_[child].symbol);
      if (id < row_count_) rows_[id * width + states_[child].symbol] = static_cast<std::uint16_t>(child);
    }
  }
  for (std::uint16_t& next : rows_) {
    if (states_[next].literal != no_literal) next |= ends_literal;
  }
}

inline std::uint32_t LiteralSearch::step(std::uint32_t state, std::uint8_t symbol) const {
  while (state >= row_count_) [[unlikely]] {
    const State& deep = states_[state];
    for (std::uint32_t child = deep.first_child; child < deep.first_child + deep.children; ++child) {
      if (states_[child].symbol == symbol) return child;
    }
    state = deep.fallback;
  }
  return rows_[state << row_shift_ | symbol] & (ends_literal - 1U);
}

/// A literal's suffixes were reported with it, so stopping at the first known one keeps the scan linear.
void LiteralSearch::report(std::uint32_t literal) {
  for (; literal != no_literal && seen_[literal] == 0; literal = shorter_[literal]) {
    seen_[literal] = 1;
    found_.push_back(literal);
  }
}

void LiteralSearch::scan(std::string_view text) {
  if (seen_.empty()) return;
  std::uint32_t state = step(0, text_start);
  for (const char byte : text) {
    const std::uint8_t symbol = symbols_[static_cast<unsigned char>(byte)];
    if (state < row_count_) [[likely]] {
      // Most of a rule set's time goes on this load, so the common case touches nothing else.
      state = rows_[state << row_shift_ | symbol];
      if (state < ends_literal) [[likely]] {
        continue;
      }
      state -= ends_literal;
    } else {
      state = step(state, symbol);
    }
    report(states_[state].literal);
  }
  report(states_[step(state, text_end)].literal);
}

void LiteralSearch::clear() {
  for (const std::uint32_t literal : found_) seen_[literal] = 0;
  found_.clear();
}

}  // namespace ww::detect::sigma
