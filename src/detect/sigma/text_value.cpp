#include "detect/sigma/text_value.hpp"

#include <algorithm>
#include <bit>

namespace ww::detect::sigma {
namespace {

/// Bytes, and the two wildcards as values that no byte has.
using Glob = std::u16string;
constexpr char16_t any_text = 0x100;
constexpr char16_t any_character = 0x101;

/// Enough for five flags under `windash`.
constexpr std::size_t max_spellings = 3125;

bool is_wildcard(char16_t unit) {
  return unit >= any_text;
}

bool is_ascii(char16_t unit) {
  return unit < 0x80;
}

bool is_letter(char16_t unit) {
  return (unit >= 'a' && unit <= 'z') || (unit >= 'A' && unit <= 'Z');
}

bool is_word(char16_t unit) {
  return is_letter(unit) || (unit >= '0' && unit <= '9') || unit == '_';
}

Glob glob_of(std::string_view bytes) {
  Glob glob;
  for (const char byte : bytes) glob += static_cast<unsigned char>(byte);
  return glob;
}

std::string bytes_of(std::u16string_view glob) {
  std::string bytes;
  for (const char16_t unit : glob) bytes += static_cast<char>(unit);
  return bytes;
}

Glob read_glob(std::string_view text) {
  Glob glob;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    if (text[i] == '\\' && (next == '*' || next == '?' || next == '\\')) {
      glob += static_cast<unsigned char>(text[++i]);
    } else if (text[i] == '*') {
      if (!glob.ends_with(any_text)) glob += any_text;
    } else {
      glob += text[i] == '?' ? any_character : static_cast<unsigned char>(text[i]);
    }
  }
  return glob;
}

/// Only a dash or slash that starts a word is a flag's: the one in `set-url` stays.
Result<std::vector<Glob>> with_each_dash(const Glob& glob) {
  std::vector<Glob> spellings(1);
  for (std::size_t i = 0; i < glob.size(); ++i) {
    const bool flag = (glob[i] == '-' || glob[i] == '/') && (i == 0 || !is_word(glob[i - 1])) &&
                      i + 1 < glob.size() && is_word(glob[i + 1]);
    if (!flag) {
      for (Glob& spelling : spellings) spelling += glob[i];
      continue;
    }
    std::vector<Glob> longer;
    for (const Glob& spelling : spellings) {
      for (const char* dash : {"-", "/", "–", "—", "―"}) longer.push_back(spelling + glob_of(dash));
    }
    if (longer.size() > max_spellings) return fail("'windash' takes at most five flags in one value");
    spellings = std::move(longer);
  }
  return spellings;
}

/// `utf8` is valid, as all text from YAML is.
Glob to_utf16(const Glob& utf8, Respelling form) {
  Glob bytes;
  const auto put = [&](char32_t unit) {
    const auto low = static_cast<char16_t>(unit & 0xff);
    const auto high = static_cast<char16_t>(unit >> 8);
    bytes += form == Respelling::utf16be ? Glob{high, low} : Glob{low, high};
  };
  if (form == Respelling::utf16) put(0xfeff);
  for (std::size_t i = 0; i < utf8.size();) {
    const int ones = std::countl_one(static_cast<std::uint8_t>(utf8[i]));
    char32_t point = utf8[i++] & (0x7fU >> ones);
    for (int more = 1; more < ones && i < utf8.size(); ++more) point = point << 6 | (utf8[i++] & 0x3fU);
    if (point < 0x10000) {
      put(point);
    } else {
      put(0xd800 + ((point - 0x10000) >> 10));
      put(0xdc00 + (point & 0x3ff));
    }
  }
  return bytes;
}

Glob to_base64(const Glob& bytes) {
  constexpr std::u16string_view digits = u"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  Glob text;
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - i);
    std::uint32_t group = 0;
    for (std::size_t k = 0; k < 3; ++k) group = group << 8 | (k < count ? bytes[i + k] : 0U);
    for (std::size_t k = 0; k < 4; ++k) text += k <= count ? digits[group >> (18 - 6 * k) & 63] : u'=';
  }
  return text;
}

/// For each offset in a group of three bytes, the digits that do not depend on the neighbouring bytes.
Result<std::vector<Glob>> base64_at_each_offset(const Glob& bytes) {
  if (bytes.size() < 2) return fail("'base64offset' needs a value of two bytes or more");
  std::vector<Glob> spellings;
  for (std::size_t offset = 0; offset < 3; ++offset) {
    const std::size_t first = (offset * 8 + 5) / 6;
    const std::size_t end = (offset + bytes.size()) * 8 / 6;
    spellings.push_back(to_base64(Glob(offset, 0) + bytes).substr(first, end - first));
  }
  return spellings;
}

Result<std::vector<Glob>> respell(const Glob& glob, Respelling how) {
  if (how == Respelling::windash) return with_each_dash(glob);
  if (std::any_of(glob.begin(), glob.end(), is_wildcard)) {
    return fail("a value with wildcards cannot be encoded; write \\* or \\? for the plain character");
  }
  if (how == Respelling::base64offset) return base64_at_each_offset(glob);
  return std::vector{how == Respelling::base64 ? to_base64(glob) : to_utf16(glob, how)};
}

Literal longest_ascii_run(const Glob& glob, Anchors anchors) {
  Literal best;
  for (auto first = glob.begin(); first != glob.end();) {
    const auto last = std::find_if_not(first, glob.end(), is_ascii);
    if (static_cast<std::size_t>(last - first) > best.text.size()) {
      best = {bytes_of({first, last}),
              {anchors.start && first == glob.begin(), anchors.end && last == glob.end()}};
    }
    first = std::find_if(last, glob.end(), is_ascii);
  }
  return best;
}

std::string regex_of(const Glob& glob, Anchors anchors, bool cased) {
  std::string pattern = anchors.start ? "^" : "";
  for (std::size_t i = 0; i < glob.size(); ++i) {
    const unsigned unit = glob[i];
    if (is_wildcard(glob[i])) {
      pattern += unit == any_text ? "\\C*" : ".";
    } else if (!is_ascii(glob[i])) {
      const std::size_t length = std::countl_one(static_cast<std::uint8_t>(unit));
      pattern += fmt::format("(?{}:{})", cased ? "" : "i", bytes_of(glob.substr(i, length)));
      i += length - 1;
    } else if (is_letter(glob[i]) && !cased) {
      // (?i) would also let the Kelvin sign pass for a k, which the search for literals does not.
      pattern += fmt::format("[\\x{:02x}\\x{:02x}]", unit | 0x20U, unit & ~0x20U);
    } else {
      pattern += fmt::format("\\x{:02x}", unit);
    }
  }
  return anchors.end ? pattern + "$" : pattern;
}

Result<Check> check_of(Glob glob, Anchors anchors, bool cased) {
  if (glob.starts_with(any_text)) {
    anchors.start = false;
    glob.erase(0, 1);
  }
  if (glob.ends_with(any_text)) {
    anchors.end = false;
    glob.pop_back();
  }
  if (glob.empty()) return Present{};
  if (cased ? std::none_of(glob.begin(), glob.end(), is_wildcard)
            : std::all_of(glob.begin(), glob.end(), is_ascii)) {
    return Plain{{bytes_of(glob), anchors}, cased};
  }
  WW_LET(regex, compile_regex(regex_of(glob, anchors, cased), "s"));
  regex.needed = longest_ascii_run(glob, anchors);
  return std::move(regex);
}

}  // namespace

Result<std::vector<Check>> text_checks(std::string_view value, const std::vector<Respelling>& respellings,
                                       Anchors anchors, bool cased) {
  std::vector<Glob> spellings{read_glob(value)};
  for (const Respelling how : respellings) {
    std::vector<Glob> next;
    for (const Glob& spelling : spellings) {
      WW_LET(more, respell(spelling, how));
      next.insert(next.end(), more.begin(), more.end());
      if (next.size() > max_spellings) return fail("the modifiers give over {} spellings", max_spellings);
    }
    spellings = std::move(next);
  }
  std::vector<Check> checks;
  for (Glob& spelling : spellings) {
    WW_LET(check, check_of(std::move(spelling), anchors, cased));
    checks.push_back(std::move(check));
  }
  return checks;
}

}  // namespace ww::detect::sigma
