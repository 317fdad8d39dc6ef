#include "taper/options/reference.h"

#include <algorithm>

#include "taper/options/settings.h"
#include "taper/support/json_writer.h"
#include "taper/support/text.h"

namespace taper::options {
namespace {

constexpr std::string_view introduction = R"(# Options

<!-- `taper options` writes this page from src/taper/options/table.cpp. -->

Each option is a flag, and a key in the JSON file that `--config FILE` names. A flag beats the file.

```sh
taper compile model.pt2 --target xnnpack --skip-delegate-node-ops aten.relu,aten.add
taper compile model.pt2 --config settings.json
```

```jsonc
{
  "$schema": "docs/options.schema.json",
  "target": "xnnpack",
  "skip_delegate_node_ops": ["aten.relu", "aten.add"],  // or "aten.relu,aten.add"
}
```

- Flags and keys take dashes or underscores. A value follows its flag after a space or `=`.
- `--no-verify=false` turns off a switch that the file turns on. A list that is given by flags replaces the file's.
- The file may have comments, trailing commas, CRLF line ends and a byte-order mark, in UTF-8 or UTF-16.
  Its paths, like those of flags, start from the working folder.
- An unknown option, a wrong type, a contradiction, or a flag that does not apply to the command is an error
  that names it. The options for compiling apply only where a command is given a `.pt2`.
- One file can serve several commands. Each of them names, in a note, the keys that it does not use.
- [options.schema.json](options.schema.json) is the file's JSON Schema, for editors. `taper options --json` prints it.

| Flag | Key | Commands | Meaning |
|---|---|---|---|
)";

/// "-o, --output FILE"
std::string usage_of(const Option& option) {
  const std::string short_flag = option.alias.size() == 1 ? fmt::format("-{}, ", option.alias) : "";
  return fmt::format("{}{}{}{}", short_flag, option.flag(), option.placeholder.empty() ? "" : " ", option.placeholder);
}

/// The default as text, or empty where it only means "not given".
std::string default_of(const Option& option) {
  const Value value = option.value_in({});
  if (const auto* number = std::get_if<int64_t>(&value))
    return *number >= option.minimum ? std::to_string(*number) : "";
  if (const auto* real = std::get_if<double>(&value))
    return *real >= static_cast<double>(option.minimum) ? fmt::format("{}", *real) : "";
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? *text : "";
}

std::string meaning_of(const Option& option) {
  const std::string initial = default_of(option);
  if (!option.choices.empty()) return fmt::format("{} It takes {}.", option.help, expected_value(option));
  return initial.empty() ? std::string(option.help) : fmt::format("{} Default: {}.", option.help, initial);
}

std::string help_entry(std::string_view usage, std::string_view meaning) {
  constexpr size_t indent = 36;
  constexpr size_t width = 64;
  std::string entry;
  while (!meaning.empty()) {
    const size_t length = meaning.size() <= width ? meaning.size() : meaning.rfind(' ', width);
    entry += fmt::format("  {:{}} {}\n", std::exchange(usage, ""), indent - 3, meaning.substr(0, length));
    meaning.remove_prefix(std::min(length, meaning.size() - 1) + 1);
  }
  return entry;
}

void write_property(JsonWriter& json, const Option& option) {
  json.begin_object().member("description", meaning_of(option));
  if (option.holds<bool>()) {
    json.member("type", "boolean");
  } else if (!option.choices.empty()) {
    json.key("enum").begin_array();
    for (size_t place = 0; place < option.choices.size(); ++place) json.value(option.choices[place]).value(place);
    json.end();
  } else if (option.holds<int64_t>() || option.holds<double>()) {
    json.member("type", option.holds<double>() ? "number" : "integer");
    json.member("minimum", option.minimum).member("maximum", option.maximum);
  } else if (option.holds<std::string>()) {
    json.member("type", "string").member("minLength", 1);
  } else {
    json.key("type").array(List{"string", "array"});
    json.key("items").begin_object().member("type", "string").member("minLength", 1).end();
  }
  json.end();
}

}  // namespace

std::string help_text(Groups groups) {
  std::string text;
  for (const Option& option : table()) {
    if (groups.has(option.group)) text += help_entry(usage_of(option), meaning_of(option));
  }
  return text + help_entry("--config FILE", "Read options from a JSON file. A flag beats the file.") +
         help_entry("-h, --help", "Print this help.");
}

std::string json_schema() {
  JsonWriter json;
  json.begin_object().member("$schema", "https://json-schema.org/draft/2020-12/schema");
  json.member("title", "Taper configuration").member("type", "object").member("additionalProperties", false);
  json.key("properties").begin_object();
  json.key("$schema").begin_object().member("type", "string").end();
  for (const Option& option : table()) write_property(json.key(option.name), option);
  return json.end().end().text();
}

std::string reference_page(std::span<const CommandOptions> commands) {
  std::string page(introduction);
  for (const Option& option : table()) {
    std::vector<std::string_view> takers;
    for (const CommandOptions& each : commands) {
      if (each.groups.has(option.group)) takers.push_back(each.command);
    }
    page += fmt::format("| `{}` | `{}` | {} | {} |\n", usage_of(option), option.name, join(takers), meaning_of(option));
  }
  return page;
}

}  // namespace taper::options
