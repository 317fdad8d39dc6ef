#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "taper/base/bytes.h"

namespace taper::pickle {

enum class Kind : uint8_t { none, boolean, integer, real, string, tuple, list, dict, global, call, persistent_id };

/// A description of a Python object. Objects may be shared, and may contain themselves.
struct Object {
  Kind kind = Kind::none;
  int64_t integer = 0;  ///< Of an integer or a boolean.
  double real = 0;
  /// A string's bytes, or a global's "module.name". For a call, the name of the global that it calls.
  std::string text;
  /// Of a tuple or a list; a dict's keys and values in turn; the one item of a persistent id.
  /// For a call: its tuple of arguments, and then whatever was put into its result as items or as state.
  std::vector<const Object*> items;
};

/// A pickle of protocol 2 to 5, read as data. Nothing that it names is looked up or called.
class Document {
 public:
  /// Throws an Error if the pickle is damaged or uses an opcode that `torch.save` does not write.
  explicit Document(Bytes pickle);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  const Object& root() const { return *root_; }

 private:
  std::deque<Object> objects_;
  const Object* root_;
};

}  // namespace taper::pickle
