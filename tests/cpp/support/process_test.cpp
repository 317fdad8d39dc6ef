#include "taper/support/process.h"

#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "expect_error.h"
#include "taper/support/output_file.h"
#include "taper/support/temporary_folder.h"

namespace taper {
namespace {

using Ending = ProcessResult::Ending;

TEST(Process, ArgumentsAndVariablesStayText) {
  const ProcessResult result =
      run_process({.command = {"sh", "-c", R"(printf '%s|%s' "$1" "$WORD"; echo oh >&2; exit 4)", "sh", "a b; $(c)"},
                   .environment = {{"WORD", "'d'"}}});
  EXPECT_EQ(result.output, "a b; $(c)|'d'");
  EXPECT_EQ(result.describe(), "exited with status 4; it said:\noh");
}

TEST(Process, ReadsAndWritesFilesInItsFolder) {
  std::string path;
  {
    const TemporaryFolder folder;
    path = folder.path();
    write_file(folder.file("in"), std::string(300000, 'x'));
    run_process_checked("cat",
                        {.command = {"cat"}, .input_file = folder.file("in"), .output_file = folder.file("out")});
    EXPECT_EQ(run_process({.command = {"cat", "out"}, .folder = path}).output.size(), 300000U);
  }
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(Process, ReportsACrashAHangAndAMissingProgram) {
  const ProcessResult crashed = run_process({{"sh", "-c", "kill -TERM $$"}});
  EXPECT_EQ(crashed.ending, Ending::signalled);
  EXPECT_EQ(crashed.code, SIGTERM);
  EXPECT_EQ(run_process({{"sh", "-c", "sleep 1000 & wait"}, std::chrono::seconds(1)}).ending, Ending::timed_out);
  EXPECT_TRUE(fails_with("not on the PATH", [] { run_process({{"no such program"}}); }));
  EXPECT_TRUE(fails_with("cannot start /no/such", [] { run_process({{"/no/such"}}); }));
}

}  // namespace
}  // namespace taper
