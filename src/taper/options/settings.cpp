#include "taper/options/settings.h"

#include <algorithm>
#include <charconv>

#include "taper/options/qnn_config.h"
#include "taper/support/mapped_file.h"
#include "taper/support/text.h"

namespace taper::options {
namespace {

List split_at_commas(std::string_view text) {
  List items;
  for (size_t start = 0; (start = text.find_first_not_of(", \t\r\n", start)) != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_of(", \t\r\n", start), text.size());
    items.emplace_back(text.substr(start, end - start));
    start = end;
  }
  return items;
}

std::string describe(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* number = std::get_if<int64_t>(&value)) return std::to_string(*number);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  if (const auto* text = std::get_if<std::string>(&value)) return fmt::format("\"{}\"", *text);
  return fmt::format("[{}]", join(std::get<List>(value)));
}

bool is_acceptable(const Option& option, const Value& value) {
  const auto is_usable = [](const std::string& text) { return !text.empty() && text.find('\0') == std::string::npos; };
  if (value.index() != option.field.index()) return false;
  if (const auto* number = std::get_if<int64_t>(&value)) return *number >= option.minimum && *number <= option.maximum;
  if (const auto* real = std::get_if<double>(&value))
    return *real >= static_cast<double>(option.minimum) && *real <= static_cast<double>(option.maximum);
  if (const auto* text = std::get_if<std::string>(&value))
    return option.choices.empty() ? is_usable(*text) : std::ranges::count(option.choices, *text) > 0;
  const auto* list = std::get_if<List>(&value);
  return list == nullptr || std::all_of(list->begin(), list->end(), is_usable);
}

template <class Number>
Value parse_number(const std::string& text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? Value(number) : Value(text);
}

/// A flag's text as the option's type, or as it is if it is not of that type.
Value parse_value(const Option& option, const std::string& text) {
  if (option.holds<bool>() && (text == "true" || text == "false")) return text == "true";
  if (option.holds<int64_t>() || !option.choices.empty()) return parse_number<int64_t>(text);
  if (option.holds<double>()) return parse_number<double>(text);
  return text;
}

const Option& option_for_flag(const std::string& flag, Groups groups) {
  const std::string_view name = std::string_view(flag).substr(flag.starts_with("--") ? 2 : 1);
  const Option* option = find_option(name, groups);
  if (option != nullptr && flag.starts_with("--") == (name.size() > 1)) return *option;
  List flags = {"--config", "--help"};
  for (const Option& each : table()) flags.push_back(each.flag());
  misuse("unknown option {}{}", flag, did_you_mean(flag, flags));
}

const Option& option_for_keyword(const std::string& keyword, Groups groups) {
  if (const Option* option = find_option(keyword, groups)) return *option;
  List keywords = {"config"};
  for (const Option& each : table()) keywords.emplace_back(each.name);
  misuse("unknown option {}{}", keyword, did_you_mean(keyword, keywords));
}

void read_config(const std::string& path, CommandLine& line) {
  line.config_path = path;
  line.config = parse_config(MappedFile::open(path).text(), path);
}

void apply(const Option& option, const Value& value, Options& options) {
  std::visit([&]<class T>(T Options::*member) { options.*member = std::get<T>(value); }, option.field);
}

/// What the flags give this option, or else the file. Null if neither does.
const Value* given(const CommandLine& line, std::string_view name) {
  for (const Settings* settings : {&line.flags, &line.config}) {
    const auto found = settings->values().find(find_option(name));
    if (found != settings->values().end()) return &found->second;
  }
  return nullptr;
}

/// Adds to the configuration what the file that `qnn_config` names has beyond it.
void add_qnn_config(CommandLine& line) {
  const Value* named = given(line, "qnn_config");
  if (named == nullptr) return;
  const std::string path = std::get<std::string>(*named);
  QnnConfig translated = parse_qnn_config(MappedFile::open(path).text(), path);
  for (const auto& [option, value] : translated.settings.values()) {
    if (given(line, option->name) == nullptr) line.config.set(*option, value, option->name);
  }
  line.config_path += line.config_path.empty() ? path : " and " + path;
  line.notes = std::move(translated.notes);
}

}  // namespace

void check_consistent(const Options& options) {
  for (const std::string& pass : options.print_after) {
    if (std::count(options.skip_passes.begin(), options.skip_passes.end(), pass) != 0) {
      misuse("--print-after names the pass '{}', which --skip-passes skips", pass);
    }
  }
  if (options.compile_only && !options.pre_gen_pte.empty())
    misuse("--compile-only and --pre-gen-pte contradict each other: one only compiles, and the other compiles nothing");
  if (!options.samples.empty() && !options.inputs.empty()) misuse("--samples and --input both give the inputs");
}

size_t choice_of(std::string_view name, const Options& options) {
  const Option& option = *find_option(name);
  const std::string text = std::get<std::string>(option.value_in(options));
  if (text.empty()) return 0;
  const auto found = std::ranges::find(option.choices, text);
  if (found == option.choices.end()) misuse("{}: expected {}, found '{}'", name, expected_value(option), text);
  return found - option.choices.begin();
}

bool CommandLine::names(std::string_view option) const {
  const Value* value = given(*this, option);
  return value != nullptr && *value != Value(false);
}

std::string expected_value(const Option& option) {
  if (option.holds<bool>()) return "true or false";
  if (!option.choices.empty())
    return fmt::format("one of {}, or its number from 0 to {}", join(option.choices), option.choices.size() - 1);
  if (option.holds<int64_t>()) return fmt::format("an integer from {} to {}", option.minimum, option.maximum);
  if (option.holds<double>()) return fmt::format("a number from {} to {}", option.minimum, option.maximum);
  return option.holds<List>() ? "a string or a list of strings" : "a string that is not empty";
}

void Settings::set(const Option& option, Value value, std::string_view spelling) {
  if (const auto* text = std::get_if<std::string>(&value); text != nullptr && option.holds<List>()) {
    value = option.is_comma_list() ? split_at_commas(*text) : List{*text};
  }
  if (const auto* number = std::get_if<int64_t>(&value); number != nullptr && option.holds<double>())
    value = static_cast<double>(*number);
  if (const auto* number = std::get_if<int64_t>(&value); number && *number >= 0 && *number < std::ssize(option.choices))
    value = std::string(option.choices[*number]);
  if (!is_acceptable(option, value))
    misuse("{}: expected {}, found {}", spelling, expected_value(option), describe(value));
  const auto [place, is_first] = values_.emplace(&option, value);
  if (is_first) return;
  if (auto* list = std::get_if<List>(&place->second)) {
    for (const std::string& item : std::get<List>(value)) list->push_back(item);
  } else if (place->second != value) {
    misuse("{} is given twice, as {} and as {}", spelling, describe(place->second), describe(value));
  }
}

CommandLine parse_command_line(std::span<const std::string> words, Groups groups) {
  CommandLine line;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const std::string flag = word->substr(0, equals);
    const auto take_value = [&]() -> std::string {
      if (equals != std::string::npos) return word->substr(equals + 1);
      if (++word == words.end() || word->starts_with("--")) misuse("{} needs a value", flag);
      return *word;
    };
    if (*word == "--") {
      line.operands.insert(line.operands.end(), word + 1, words.end());
      break;
    }
    if (!flag.starts_with('-') || flag.size() == 1) {
      line.operands.push_back(*word);
    } else if (flag == "--help" || flag == "-h") {
      line.help = true;
    } else if (flag == "--config") {
      if (!line.config_path.empty()) misuse("--config is given twice");
      read_config(take_value(), line);
    } else {
      const Option& option = option_for_flag(flag, groups);
      const bool is_bare = option.holds<bool>() && equals == std::string::npos;
      line.flags.set(option, is_bare ? Value(true) : parse_value(option, take_value()), flag);
    }
  }
  add_qnn_config(line);
  return line;
}

CommandLine parse_keywords(const Keywords& keywords, Groups groups) {
  CommandLine line;
  for (const auto& [keyword, value] : keywords) {
    if (keyword != "config") {
      const Option& option = option_for_keyword(keyword, groups);
      if (value) line.flags.set(option, *value, option.flag());
    } else if (value) {
      const auto* path = std::get_if<std::string>(&*value);
      if (path == nullptr) misuse("--config: expected a file's name, found {}", describe(*value));
      read_config(*path, line);
    }
  }
  add_qnn_config(line);
  return line;
}

Resolved resolve(const CommandLine& line, Groups groups, std::string_view work) {
  Resolved resolved;
  for (const auto& [option, value] : line.config.values()) {
    if (groups.has(option->group)) {
      apply(*option, value, resolved.options);
    } else {
      resolved.unused_keys.emplace_back(option->name);
    }
  }
  for (const auto& [option, value] : line.flags.values()) {
    if (!groups.has(option->group)) misuse("{} does not apply to {}", option->flag(), work);
    apply(*option, value, resolved.options);
  }
  check_consistent(resolved.options);
  return resolved;
}

}  // namespace taper::options
