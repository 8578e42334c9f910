// A json value is stored as the text that was given, so its decoder only checks that text.
//
// A JSON library cannot do that, as it refuses some of what the server accepts: strings in other
// encodings than UTF-8, lone surrogates, and numbers beyond the range of a double.
#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

class JsonChecker {
 public:
  explicit JsonChecker(std::string_view text) : text_(text) {}

  // It does not recurse, so that no depth of nesting can overflow the call stack.
  void check() {
    do {
      if (!opens_container()) close_containers();
      if (!closers_.empty() && closers_.back() == '}') key();
    } while (!closers_.empty());
    skip_space();
    require(at_ == text_.size());
  }

 private:
  static void require(bool holds) {
    if (!holds) refuse_value("the json value is malformed");
  }

  // Zero at the end.
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  bool take_any(std::string_view wanted) {
    return wanted.find(peek()) != std::string_view::npos && take(peek());
  }

  bool take_word(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  void skip_space() {
    while (peek() == ' ' || peek() == '\n' || peek() == '\t' || peek() == '\r') ++at_;
  }

  // Reads the start of a container that has members, or else a whole value.
  bool opens_container() {
    skip_space();
    const char first = peek();
    if (first == '[' || first == '{') {
      const char closer = first == '[' ? ']' : '}';
      ++at_;
      skip_space();
      if (take(closer)) return false;
      closers_ += closer;
      return true;
    }
    if (first == '"') {
      string();
    } else if (!take_word("true") && !take_word("false") && !take_word("null")) {
      number();
    }
    return false;
  }

  // Reads what follows a value, up to the next member.
  void close_containers() {
    for (; !closers_.empty(); closers_.pop_back()) {
      skip_space();
      if (take(',')) return;
      require(take(closers_.back()));
    }
  }

  void key() {
    skip_space();
    string();
    skip_space();
    require(take(':'));
  }

  void string() {
    require(take('"'));
    while (!take('"')) {
      if (!take('\\')) {
        require(static_cast<unsigned char>(peek()) >= ' ');
        ++at_;
      } else if (take('u')) {
        for (int i = 0; i < 4; ++i) require(take_any("0123456789abcdefABCDEF"));
      } else {
        require(take_any("\"\\/bfnrt"));
      }
    }
  }

  void digits() {
    const std::size_t start = at_;
    while (peek() >= '0' && peek() <= '9') ++at_;
    require(at_ > start);
  }

  void number() {
    take('-');
    if (!take('0')) digits();
    if (take('.')) digits();
    if (!take('e') && !take('E')) return;
    take_any("+-");
    digits();
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::string closers_;  // of the containers that are open
};

}  // namespace

void append_checked_json(Bytes bytes, std::string& out) {
  JsonChecker(as_text(bytes)).check();
  out += as_text(bytes);
}

}  // namespace pgpvac::row_export
