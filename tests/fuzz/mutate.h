#pragma once

// Changing bytes at random seldom gets past a CRC, a JSON parser or FlatBuffers' verifier. So most mutations take a
// file apart by what it is, change one part, and put it together again. The result is always a real file.

#include <map>
#include <optional>
#include <random>
#include <string>

namespace taper::fuzz {

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  size_t below(size_t count) { return engine_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class Items>
  const auto& pick(const Items& items) {
    return items[below(std::size(items))];
  }

 private:
  std::mt19937 engine_;
};

/// By any of the ways below that fits the file.
std::string mutate(const std::string& file, Random& random);

/// libFuzzer's own mutations.
std::string mutate_bytes(std::string bytes);
/// Changes the numbers, names and lists of JSON, or of any text like it.
std::string mutate_text(std::string text, Random& random);
/// Nothing unless it is a well-formed FlatBuffer of a known schema, or a file that frames one.
std::optional<std::string> mutate_flatbuffer(const std::string& file, Random& random);

/// A zip file of these names and contents.
std::string zip_of(const std::map<std::string, std::string>& entries);

}  // namespace taper::fuzz
