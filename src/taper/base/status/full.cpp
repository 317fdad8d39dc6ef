#include "taper/base/status/full.h"

namespace taper {

Status::Status(Code code, std::initializer_list<MessagePiece> message) : code_(code) {
  for (const MessagePiece& piece : message) message_.append(piece);
}

Status Status::within(std::initializer_list<MessagePiece> context) const {
  if (ok()) return *this;
  Status wrapped(code_, context);
  wrapped.message_.append_cause(message_);
  return wrapped;
}

}  // namespace taper
