#pragma once

#include <span>
#include <string>
#include <string_view>

#include "taper/options/table.h"

namespace taper::options {

/// A command, and the groups of options that it takes.
struct CommandOptions {
  std::string_view command;
  Groups groups;
};

/// The options of `groups`, as lines for `--help`.
std::string help_text(Groups groups);

/// The JSON Schema of a configuration file, which is published as docs/options.schema.json.
std::string json_schema();

/// The Markdown of docs/options.md.
std::string reference_page(std::span<const CommandOptions> commands);

}  // namespace taper::options
