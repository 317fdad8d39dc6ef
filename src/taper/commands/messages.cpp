#include "taper/commands/messages.h"

#include <fmt/core.h>

#include <cstdio>
#include <utility>

namespace taper::commands {
namespace {

thread_local std::vector<std::string>* collected = nullptr;

void tell(std::string_view kind, std::string_view text) {
  if (collected != nullptr) {
    collected->emplace_back(text);
  } else {
    std::fputs(fmt::format("taper: {}: {}\n", kind, text).c_str(), stderr);
  }
}

}  // namespace

void note(std::string_view text) { tell("note", text); }

void warn(std::string_view text) { tell("warning", text); }

MessageLog::MessageLog() : outer_(std::exchange(collected, &messages_)) {}

MessageLog::~MessageLog() { collected = outer_; }

}  // namespace taper::commands
