#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace taper::commands {

/// Something that the user should know. It goes to standard error, unless this thread has a MessageLog.
void note(std::string_view text);
/// The same, for something that may make the result misleading.
void warn(std::string_view text);

/// While it lives, it collects this thread's notes and warnings.
class MessageLog {
 public:
  MessageLog();
  MessageLog(const MessageLog&) = delete;
  MessageLog& operator=(const MessageLog&) = delete;
  ~MessageLog();

  const std::vector<std::string>& messages() const { return messages_; }

 private:
  std::vector<std::string> messages_;
  std::vector<std::string>* outer_;
};

}  // namespace taper::commands
