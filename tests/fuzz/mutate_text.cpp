#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "fuzz/mutate.h"

namespace taper::fuzz {
namespace {

constexpr const char* extreme_integers[] = {"64",
                                            "127",
                                            "-128",
                                            "255",
                                            "4097",
                                            "65536",
                                            "2147483647",
                                            "-2147483648",
                                            "4294967295",
                                            "1099511627776",
                                            "-1099511627776",
                                            "4611686018427387904",
                                            "9223372036854775807",
                                            "-9223372036854775808"};
constexpr const char* extreme_reals[] = {"0.0", "-1.0", "0.5", "1e-30", "1e-45", "3e9", "1e30", "-1e30", "1e300"};

/// A number, a word, or a group in brackets. Its `key` is the last word before it that has a colon or an equals sign.
struct Item {
  enum class Kind : uint8_t { number, word, group };
  Kind kind;
  size_t start, size;
  std::string_view key;
};

bool is_word_letter(char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == '.'; }

std::vector<Item> items_of(std::string_view text) {
  std::vector<Item> items, open;
  std::string_view key;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '[' || letter == '{' || letter == '(') {
      open.push_back({Item::Kind::group, at, 0, key});
    } else if ((letter == ']' || letter == '}' || letter == ')') && !open.empty()) {
      items.push_back(open.back());
      items.back().size = at + 1 - items.back().start;
      key = items.back().key;
      open.pop_back();
    } else if (letter == '-' || is_word_letter(letter)) {
      size_t end = at + 1;
      while (end < text.size() && is_word_letter(text[end])) ++end;
      const std::string_view after = text.substr(end);
      if ((after.starts_with("\":") || after.starts_with(':') || after.starts_with('=')) && !after.starts_with("::")) {
        key = text.substr(at, end - at);
      } else {
        const bool is_number = letter == '-' || std::isdigit(letter) != 0;
        items.push_back({is_number ? Item::Kind::number : Item::Kind::word, at, end - at, key});
      }
      at = end - 1;
    }
  }
  return items;
}

/// What earlier texts had in such a place, so that an operator or an argument can travel from one file to another.
std::vector<std::string>& seen_like(const Item& item, std::string_view text) {
  static std::unordered_map<std::string, std::vector<std::string>> seen;
  const char form = item.kind == Item::Kind::group ? text[item.start] : static_cast<char>(item.kind);
  return seen[form + std::string(item.key.substr(0, 20))];
}

void remember(const Item& item, std::string_view text, Random& random) {
  constexpr size_t most_kept = 500, longest_kept = 300;
  std::vector<std::string>& seen = seen_like(item, text);
  const std::string_view spelling = text.substr(item.start, item.size);
  if (spelling.size() > longest_kept || std::ranges::count(seen, spelling) > 0) return;
  (seen.size() < most_kept ? seen.emplace_back() : seen[random.below(most_kept)]) = spelling;
}

std::string other_number(std::string_view number, Random& random) {
  if (number.find('.') != std::string_view::npos) return random.pick(extreme_reals);
  if (random.one_in(3)) return random.pick(extreme_integers);
  const int step = static_cast<int>(random.below(5)) - 2;
  const bool is_near = number.size() < 9 && random.one_in(2);
  return std::to_string(is_near ? std::stoi(std::string(number)) + step : random.one_in(3) ? 2 + 3 * step : step);
}

/// Repeats or drops an item of a list.
std::string with_other_count(std::string text, const Item& item, Random& random) {
  const size_t end = item.start + item.size;
  if (random.one_in(2)) return text.erase(item.start, item.size + (text[end] == ',' ? 1 : 0));
  const std::string copy = "," + text.substr(item.start, item.size);
  for (size_t count = random.one_in(8) ? 16 : 1; count > 0; --count) text.insert(end, copy);
  return text;
}

}  // namespace

std::string mutate_text(std::string text, Random& random) try {
  const std::vector<Item> items = items_of(text);
  if (items.empty()) return mutate_bytes(text);
  // A key is drawn first, so that one long list does not take most of the mutations.
  std::map<std::string_view, std::vector<Item>> by_key;
  for (const Item& item : items) by_key[item.key].push_back(item);
  const auto& kin = random.one_in(2) ? items : std::next(by_key.begin(), random.below(by_key.size()))->second;
  Item item = random.pick(kin);
  if (item.kind != Item::Kind::number) item = random.pick(kin);
  for (int i = 0; i < 4; ++i) remember(random.pick(items), text, random);

  const std::string old = text.substr(item.start, item.size);
  const std::vector<std::string>& seen = seen_like(item, text);
  if (random.one_in(8) || (item.kind != Item::Kind::number && seen.empty()))
    return with_other_count(text, item, random);
  const std::string fresh = item.kind == Item::Kind::number ? other_number(old, random) : random.pick(seen);
  if (item.kind == Item::Kind::group || !random.one_in(3)) return text.replace(item.start, item.size, fresh);

  // Changing a size wherever it stands gets past the checks that shapes agree.
  std::string mutant = text;
  const std::vector<Item>& same_key = by_key[item.key];
  for (auto each = same_key.rbegin(); each != same_key.rend(); ++each) {
    if (each->kind == item.kind && text.compare(each->start, each->size, old) == 0)
      mutant.replace(each->start, each->size, fresh);
  }
  return mutant;
} catch (const std::invalid_argument&) {
  return mutate_bytes(text);  // What looked like a number is none.
}

}  // namespace taper::fuzz
