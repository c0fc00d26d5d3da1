// YAML as plain values that remember their line, for configuration, rules and data files.
//
//   WW_LET(documents, parse_yaml(text, path));
//   if (const Yaml* level = documents[0].find("level")) return level->error("unknown level");
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace ww {

struct Yaml {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string key;          ///< the name under which a map holds this value
  std::string text;         ///< a scalar's text
  bool quoted = false;      ///< a scalar that is certainly text, whatever it looks like
  std::vector<Yaml> items;  ///< a list's items or a map's values, in the file's order
  std::shared_ptr<const std::string> file;
  int line = 0;  ///< from 1; for a map's value, the position is its key's
  int column = 0;

  [[nodiscard]] const Yaml* find(std::string_view name) const;
  /// `file:line:column`.
  [[nodiscard]] std::string position() const;
  [[nodiscard]] tl::unexpected<Error> error(std::string_view cause) const;

  /// An error unless this is a map, or is empty, and has no key outside `known`.
  [[nodiscard]] Result<> expect_keys(std::span<const std::string_view> known) const;
  [[nodiscard]] Result<> expect_keys(std::initializer_list<std::string_view> known) const {
    return expect_keys(std::span(known.begin(), known.size()));
  }
  [[nodiscard]] Result<std::string> as_text() const;
  /// `true` or `false`, in any case.
  [[nodiscard]] Result<bool> as_flag() const;
  /// A list of scalars. One scalar counts as a list of one, and an empty value as a list of none.
  [[nodiscard]] Result<std::vector<std::string>> as_texts() const;
};

/// The documents in `text` that are not empty. A BOM and CRLF change nothing; a repeated key is an error.
[[nodiscard]] Result<std::vector<Yaml>> parse_yaml(std::string_view text, std::string_view file);

}  // namespace ww
