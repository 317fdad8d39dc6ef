#pragma once

// Status and `fail` on a machine with an operating system. Include "taper/base/status.h".

#include <initializer_list>

#include "taper/base/status/code.h"
#include "taper/base/status/message.h"

namespace taper {

/// The outcome of work in the parts that have no heap and no exceptions. It carries its own message.
class [[nodiscard]] Status {
 public:
  Status() {}  // With `= default`, each `return {}` would zero the whole message.
  Status(Code code, std::initializer_list<MessagePiece> message);

  bool ok() const { return code_ == Code::ok; }
  Code code() const { return code_; }
  std::string_view message() const { return message_.text(); }

  /// This failure, with `context` and a colon in front of its message.
  Status within(std::initializer_list<MessagePiece> context) const;

 private:
  Code code_ = Code::ok;
  Message message_;
};

template <class... Pieces>
[[gnu::cold]] Status fail(Code code, const Pieces&... message) {
  return Status(code, {MessagePiece(message)...});
}

}  // namespace taper
