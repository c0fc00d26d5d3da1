#include "sensors/redact.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "sensors/secret_names.hpp"

namespace ww::sensors {
namespace {

constexpr std::string_view mask = "[redacted]";
constexpr std::size_t npos = std::string_view::npos;

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-' ||
         c == '.';
}

bool is_quote(char c) {
  return c == '"' || c == '\'';
}

/// `-c`, `-lc`, `-euxc`: the next argument is a script, with many words and values of its own.
bool introduces_script(std::string_view argument) {
  return argument.size() >= 2 && argument.size() <= 6 && argument[0] == '-' && argument[1] != '-' &&
         argument.back() == 'c';
}

/// What the words so far say of the next one.
enum class Expect { nothing, secret, header, variable, login };

/// Reads the arguments word by word. In a script a value ends where the shell would end it; in a plain
/// argument a value that starts it, or follows its first word, runs to the argument's end.
class Redactor {
 public:
  void scan(std::string& argument, bool script) {
    text_ = argument;
    script_ = script;
    out_.clear();
    copied_ = 0;
    at_ = 0;
    while (at_ < text_.size()) {
      if (expect_ == Expect::secret || expect_ == Expect::login) take_expected_value();
      if (at_ >= text_.size()) break;
      if (is_word_character(text_[at_])) {
        take_word();
      } else {
        ++at_;
      }
    }
    if (copied_ > 0) argument = out_.append(text_.substr(copied_));
  }

 private:
  void hide(std::size_t begin, std::size_t end) {
    if (end <= begin) return;
    out_.append(text_.substr(copied_, begin - copied_)).append(mask);
    copied_ = at_ = end;
  }

  [[nodiscard]] std::size_t find_any(std::string_view characters, std::size_t from) const {
    return std::min(text_.find_first_of(characters, from), text_.size());
  }

  /// The closing quote, passing over escaped ones unless the opening one was escaped too.
  [[nodiscard]] std::size_t closing(std::size_t quote) const {
    const bool escaped = quote > 0 && text_[quote - 1] == '\\';
    std::size_t end = quote + 1;
    for (; end < text_.size() && text_[end] != text_[quote]; ++end) {
      if (text_[end] == '\\' && !escaped && text_[quote] == '"') ++end;
    }
    return std::min(end, text_.size());
  }

  /// `key` is where the value's name starts.
  void hide_value(std::size_t key, std::size_t begin) {
    if (begin >= text_.size()) return;
    if (key == 0 && !script_) return hide(begin, text_.size());
    if (text_[begin] == '\\' && begin + 1 < text_.size() && is_quote(text_[begin + 1])) ++begin;
    // A reference or a substitution is no secret, and hiding it would hide what the script does.
    const std::size_t first = text_[begin] == '"' ? begin + 1 : begin;
    if (script_ && first < text_.size() && (text_[first] == '$' || text_[first] == '`')) return;
    if (is_quote(text_[begin])) return hide(begin + 1, closing(begin));
    if (key > 0 && is_quote(text_[key - 1]) && closing(key - 1) > begin) return hide(begin, closing(key - 1));
    if (key > 0 && text_[key - 1] == '=' && text_[0] == '-' && !script_) return hide(begin, text_.size());
    std::size_t end = begin;
    while ((end = find_any(" \t\n;&|\"')\\", end)) + 1 < text_.size() && text_[end] == '\\') end += 2;
    hide(begin, std::min(end, text_.size()));
  }

  void take_expected_value() {
    const Expect expected = std::exchange(expect_, Expect::nothing);
    const std::size_t key = at_;
    std::size_t begin = std::min(text_.find_first_not_of(" \t", at_), text_.size());
    if (text_.substr(begin).starts_with("--")) return;
    if (expected == Expect::login) {
      const std::size_t colon = find_any(": ", begin);
      if (colon == text_.size() || text_[colon] != ':') return;
      begin = colon + 1;
    }
    hide_value(key, begin);
  }

  void hide_url_password() {
    const std::size_t begin = at_ + 3;
    const std::string_view authority = text_.substr(begin, find_any("/ \t\n\"'", begin) - begin);
    const std::size_t at_sign = authority.rfind('@');
    if (at_sign == npos) return;
    const std::size_t colon = authority.substr(0, at_sign).find(':');
    constexpr std::size_t longest_user_name = 16;  // a longer one with no password is a token
    if (colon != npos || at_sign > longest_user_name)
      hide(begin + (colon == npos ? 0 : colon + 1), begin + at_sign);
  }

  /// Returns whether the word just read is followed by `=` or `:`, and so names a value.
  bool take_assignment(std::size_t key, std::string_view word, Expect expected) {
    const std::size_t sign = std::min(text_.find_first_not_of("\"'\\ ", at_), text_.size());
    if (sign == text_.size() || (text_[sign] != '=' && text_[sign] != ':')) return false;
    const bool tight = sign == at_;
    const bool equals = text_[sign] == '=';
    const std::size_t value =
        equals && tight ? sign + 1 : std::min(text_.find_first_not_of(' ', sign + 1), text_.size());
    if (equals && (word == "--header" || word == "--env")) {
      expect_ = word == "--env" ? Expect::variable : Expect::header;
    } else if (is_secret_name(word) || (expected == Expect::header && !equals)) {
      hide_value(key, value);
      if (!equals && out_.ends_with(mask) && is_scheme(text_.substr(value, at_ - value)))
        expect_ = Expect::secret;
    } else if (equals && tight && is_variable(word, expected == Expect::variable) &&
               !is_harmless_variable(word)) {
      hide_value(key, value);
    } else if (equals && secret_option(program_, word) == SecretOption::login) {
      at_ = value;
      expect_ = Expect::login;
    }
    return true;
  }

  void take_word() {
    const std::size_t key = at_;
    while (at_ < text_.size() && is_word_character(text_[at_])) ++at_;
    const std::string_view word = text_.substr(key, at_ - key);
    const Expect expected = std::exchange(expect_, Expect::nothing);

    if (text_.substr(at_).starts_with("://")) return hide_url_password();
    if (is_token(word)) return hide(key, at_);
    if (take_assignment(key, word, expected)) return;
    if (takes_secret_options(word)) program_ = word;

    const bool ends = at_ == text_.size() || text_[at_] == ' ' || text_[at_] == '\t';
    const SecretOption option = word[0] == '-' ? secret_option(program_, word) : SecretOption::none;
    if (option == SecretOption::attached) return hide_value(key, key + 2);
    if (!ends) return;
    if (option == SecretOption::login) {
      expect_ = Expect::login;
    } else if (option == SecretOption::next ||
               (word[0] == '-' ? is_secret_name(word) : is_scheme(word) && at_ < text_.size()) ||
               (word.find('_') != npos && key == 0 && is_secret_name(word) && previous_is_set_)) {
      expect_ = Expect::secret;
    } else if (word == "-H" || word == "--header") {
      expect_ = Expect::header;
    } else if (word == "-e" || word == "--env" || word == "env" || word == "export") {
      expect_ = Expect::variable;
    }
    previous_is_set_ = word == "set";
  }

  std::string_view text_;
  std::string out_;
  std::size_t copied_ = 0;  ///< how much of the text is accounted for in `out_`
  std::size_t at_ = 0;
  bool script_ = false;
  bool previous_is_set_ = false;  ///< as in `aws configure set aws_secret_access_key VALUE`
  Expect expect_ = Expect::nothing;
  std::string program_;  ///< the last one named that has short options for secrets
};

}  // namespace

void redact(std::vector<std::string>& argv) {
  Redactor redactor;
  for (std::size_t i = 0; i < argv.size(); ++i)
    redactor.scan(argv[i], i > 0 && introduces_script(argv[i - 1]));
}

}  // namespace ww::sensors
