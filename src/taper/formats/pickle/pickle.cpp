#include "taper/formats/pickle/pickle.h"

#include <bit>
#include <unordered_map>

#include "taper/support/error.h"
#include "taper/support/shared_bytes.h"

namespace taper::pickle {
namespace {

/// Named as in Python's `pickletools`.
enum class Opcode : uint8_t {
  mark = '(',
  stop = '.',
  none = 'N',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  binfloat = 'G',
  binunicode = 'X',
  binbytes = 'B',
  short_binbytes = 'C',
  empty_tuple = ')',
  tuple = 't',
  empty_list = ']',
  append = 'a',
  appends = 'e',
  empty_dict = '}',
  setitem = 's',
  setitems = 'u',
  global = 'c',
  reduce = 'R',
  build = 'b',
  binpersid = 'Q',
  binput = 'q',
  long_binput = 'r',
  binget = 'h',
  long_binget = 'j',
  proto = 0x80,
  newobj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8a,
  short_binunicode = 0x8c,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
};

/// Pickle's stack machine, which here builds descriptions in place of objects.
class Machine {
 public:
  Machine(Bytes pickle, std::deque<Object>& objects) : rest_(text_of(pickle)), objects_(objects) {}

  const Object* run() {
    for (Opcode opcode{}; (opcode = static_cast<Opcode>(take_number(1))) != Opcode::stop;) step(opcode);
    return pop();
  }

 private:
  using Items = std::vector<const Object*>;

  void step(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case proto: take(1); return;
      case frame: take(8); return;
      case mark: return marks_.push_back(stack_.size());

      case none: return push({});
      case newtrue:
      case newfalse: return push({.kind = Kind::boolean, .integer = opcode == newtrue ? 1 : 0});
      case binint1: return push_integer(take_number(1));
      case binint2: return push_integer(take_number(2));
      case binint: return push_integer(take_signed(4));
      case long1: return push_integer(take_signed(take_number(1)));
      case binfloat:
        return push({.kind = Kind::real, .real = std::bit_cast<double>(__builtin_bswap64(take_number(8)))});
      case short_binunicode:
      case short_binbytes: return push_text(Kind::string, take(take_number(1)));
      case binunicode:
      case binbytes: return push_text(Kind::string, take(take_number(4)));

      case empty_tuple: return push({.kind = Kind::tuple});
      case tuple1: return push({.kind = Kind::tuple, .items = pop_items(1)});
      case tuple2: return push({.kind = Kind::tuple, .items = pop_items(2)});
      case tuple3: return push({.kind = Kind::tuple, .items = pop_items(3)});
      case tuple: return push({.kind = Kind::tuple, .items = pop_to_mark()});
      case empty_list: return push({.kind = Kind::list});
      case empty_dict: return push({.kind = Kind::dict});
      case append:
      case build: return extend(pop_items(1));
      case setitem: return extend(pop_items(2));
      case appends:
      case setitems: return extend(pop_to_mark());

      case global: {
        const std::string_view module = take_line();
        return push_global(module, take_line());
      }
      case stack_global: {
        const Items names = pop_items(2);
        return push_global(names[0]->text, names[1]->text);
      }
      case reduce:
      case newobj: {
        const Items parts = pop_items(2);
        return push({.kind = Kind::call, .text = checked_name(parts[0]->text), .items = {parts[1]}});
      }
      case binpersid: return push({.kind = Kind::persistent_id, .items = pop_items(1)});

      case binput: return remember(take_number(1));
      case long_binput: return remember(take_number(4));
      case memoize: return remember(memo_.size());
      case binget: return recall(take_number(1));
      case long_binget: return recall(take_number(4));
      default: refuse("the pickle uses opcode {:#04x}, which Taper does not read", static_cast<int>(opcode));
    }
  }

  static void check_sound(bool sound) { require(sound, "the pickle is damaged"); }

  /// Names are copied, so a limit keeps memory in proportion to the size of the pickle.
  static std::string checked_name(std::string_view name) {
    check_sound(name.size() < 1024);
    return std::string(name);
  }

  std::string_view take(size_t count) {
    require(count <= rest_.size(), "the pickle is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view take_line() {
    const std::string_view line = take(rest_.find('\n'));
    take(1);
    return line;
  }

  uint64_t take_number(size_t size) {
    require(size <= 8, "the pickle holds an integer of more than 64 bits");
    uint64_t number = 0;
    for (size_t i = 0; i < size; ++i) number |= uint64_t{static_cast<uint8_t>(take(1)[0])} << (8 * i);
    return number;
  }

  int64_t take_signed(size_t size) {
    const uint64_t number = take_number(size);
    const size_t spare_bits = size == 0 ? 0 : 64 - 8 * size;
    return static_cast<int64_t>(number << spare_bits) >> spare_bits;
  }

  void push(Object object) { stack_.push_back(&objects_.emplace_back(std::move(object))); }
  void push_integer(int64_t number) { push({.kind = Kind::integer, .integer = number}); }
  void push_text(Kind kind, std::string_view text) { push({.kind = kind, .text = std::string(text)}); }
  void push_global(std::string_view module, std::string_view name) {
    push_text(Kind::global, checked_name(module) + '.' + checked_name(name));
  }

  Object* top() {
    check_sound(!stack_.empty());
    return stack_.back();
  }

  const Object* pop() { return pop_items(1)[0]; }

  Items pop_items(size_t count) {
    check_sound(count <= stack_.size());
    Items items(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_to_mark() {
    check_sound(!marks_.empty() && marks_.back() <= stack_.size());
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_items(count);
  }

  void extend(const Items& items) {
    Object& container = *top();
    check_sound(container.kind == Kind::list || container.kind == Kind::dict || container.kind == Kind::call);
    container.items.insert(container.items.end(), items.begin(), items.end());
  }

  void remember(uint64_t key) { memo_[key] = top(); }

  void recall(uint64_t key) {
    const auto found = memo_.find(key);
    check_sound(found != memo_.end());
    stack_.push_back(found->second);
  }

  std::string_view rest_;
  std::deque<Object>& objects_;
  std::vector<Object*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, Object*> memo_;
};

}  // namespace

Document::Document(Bytes pickle) : root_(Machine(pickle, objects_).run()) {}

}  // namespace taper::pickle
