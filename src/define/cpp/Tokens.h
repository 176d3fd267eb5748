// Reads C++, or ODS's format language, a token at a time.

#pragma once

#include "llvm/ADT/StringExtras.h"

namespace keel::define {

class Tokens {
public:
  explicit Tokens(llvm::StringRef text) : rest(text) { advance(); }

  /// Empty at the end. A name may start with `$`, and quoted text keeps its quotes.
  llvm::StringRef peek() const { return current; }
  /// The text from that token on.
  llvm::StringRef remaining() const { return {current.begin(), current.size() + rest.size()}; }
  llvm::StringRef take() {
    llvm::StringRef taken = current;
    advance();
    return taken;
  }
  bool accept(llvm::StringRef token) { return current == token && (advance(), true); }

  static bool isName(llvm::StringRef token) {
    return !token.empty() && (llvm::isAlpha(token.front()) || token.front() == '_');
  }

private:
  void skipBlanks() {
    while (true) {
      rest = rest.ltrim();
      if (!rest.starts_with("//") && !rest.starts_with("/*"))
        return;
      rest = rest.drop_front(2).split(rest[1] == '/' ? "\n" : "*/").second;
    }
  }

  size_t lengthOfNext() const {
    char first = rest.front();
    auto continues = [&](size_t i) {
      if (llvm::isAlnum(rest[i]) || rest[i] == '_')
        return true;
      return llvm::isDigit(first) &&
             (rest[i] == '.' || ((rest[i] == '-' || rest[i] == '+') && rest[i - 1] == 'e'));
    };
    size_t length = 1;
    if (first == '"' || first == '`') {
      while (length < rest.size() && rest[length] != first)
        length += first == '"' && rest[length] == '\\' ? 2 : 1;
      return length + 1;
    }
    if (llvm::isAlnum(first) || first == '_' || first == '$') {
      while (length < rest.size() && continues(length))
        ++length;
      return length;
    }
    for (llvm::StringRef pair : {"::", "->", "&&", "||", "==", "!=", "<=", ">=", "<<"})
      if (rest.starts_with(pair))
        return 2;
    return 1;
  }

  void advance() {
    const char *end = rest.end();
    skipBlanks();
    // Even the end has a place, at which errors point.
    current = rest.empty() ? llvm::StringRef(end, 0) : rest.take_front(lengthOfNext());
    rest = llvm::StringRef(current.end(), end - current.end());
  }

  llvm::StringRef rest, current;
};

} // namespace keel::define
