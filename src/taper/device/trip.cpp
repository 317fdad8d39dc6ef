#include "taper/device/trip.h"

#include <csignal>
#include <filesystem>
#include <random>
#include <sstream>

#include "taper/options/settings.h"
#include "taper/sdk/toolset.h"
#include "taper/support/error_context.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"
#include "taper/support/text.h"

namespace taper::device {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view own_folder = "taper-device";
constexpr const char* runner_path = "bin/taper-runner";
/// A shell reports a program's death by a signal as this plus the signal's number.
constexpr int signal_base = 128;

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string new_trip_name() {
  std::random_device random;
  return fmt::format("trip-{:08x}{:08x}", random(), random());
}

/// A shell's word for the folder that holds Taper's own.
std::string parent_folder(const std::string& given) {
  if (given.find('\n') != std::string::npos) options::misuse("--device-dir holds a line break");
  if (given.empty()) return R"sh("$([ -w /data/local/tmp ] && echo /data/local/tmp || echo "${HOME:-/tmp}/.cache")")sh";
  if (given == "~" || given.starts_with("~/")) return "\"$HOME\"" + shell_word(given.substr(1));
  return shell_word(given.starts_with('/') ? given : "./" + given);
}

std::string describe_failure(ProcessResult result) {
  if (result.code == 1 && !result.errors.empty())
    return result.errors.substr(0, result.errors.find_last_not_of('\n') + 1);
  if (result.code > signal_base && result.code <= signal_base + NSIG) {
    result.ending = ProcessResult::Ending::signalled;
    result.code -= signal_base;
  }
  return "the runner " + result.describe();
}

}  // namespace

Trip::Trip(const Options& options, Notes notes)
    : options_(options), notes_(std::move(notes)), link_(open_link(options)), name_(new_trip_name()) {
  // The folder of a trip whose link dropped is removed by the first one a day later.
  const std::string script = fmt::format(
      R"(umask 077 && folder={}/{} && mkdir -p "$folder" && cd "$folder" && )"
      R"({{ find . -maxdepth 1 -name 'trip-*' -mtime +0 -exec rm -rf {{}} + || true; }} && mkdir {} && )"
      R"(pwd && uname -s && uname -m && if [ -e /system/bin/linker64 ]; then echo android; else echo other; fi)",
      parent_folder(options.device_dir), own_folder, name_);
  const std::string answer = link_->checked_shell("make Taper's folder, which --device-dir places", script);
  const std::vector<std::string> lines = lines_of(answer);
  require(lines.size() == 4 && lines[0].starts_with('/') && lines[0].ends_with(own_folder),
          "the device's shell gave an answer that makes no sense: {}", answer);
  folder_ = lines[0];
  platform_ = {lines[1], lines[2], lines[3] == "android"};
}

Trip::~Trip() {
  try {
    link_->shell(in_folder("rm -rf " + name_));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the link's failure has been reported already.
  }
}

void Trip::deliver(std::span<const Parcel> parcels) {
  std::vector<Parcel> all = {{runner_path, MappedFile::open(find_runner(platform_, options_))}};
  all.insert(all.end(), parcels.begin(), parcels.end());
  std::string failure;
  std::vector<std::string> keys = keys_of(all, failure);
  if (keys.empty() || keys[0] != runner::file_key(all[0].contents)) {
    push(all[0], keys.empty());
    keys = keys_of(all, failure);
    require(!keys.empty(), "the runner does not start on this {} device: {}", platform_, failure);
  }
  for (size_t i = 1; i < all.size(); ++i) {
    if (keys[i] != runner::file_key(all[i].contents)) push(all[i], keys[i] == "missing");
  }
  if (!pushed_.empty()) notes_(fmt::format("pushed {} to {}", join(pushed_), folder_));
}

runner::Outcome Trip::ask(runner::Request request) {
  request.trip = name_;
  request.time_limit = static_cast<uint32_t>(sdk::time_limit().count()) + 1;
  request.session.profile_folder = options_.profile_dir.empty() ? "" : name_ + "/profile";
  OutputFile file(local_.file("request"));
  runner::write_request(request, file);
  file.commit();
  link_->push(local_.file("request"), remote("request"));

  const ProcessResult result = start_runner(fmt::format("run {0}/request {0}/reply", name_));
  if (!result.succeeded()) refuse("{}", describe_failure(result));
  link_->pull(remote("reply"), local_.file("reply"));
  if (!options_.profile_dir.empty()) pull_profile_files();
  return within("the runner's reply",
                [&] { return runner::read_reply(name_, MappedFile::open(local_.file("reply"))); });
}

std::vector<std::string> Trip::keys_of(std::span<const Parcel> parcels, std::string& failure) const {
  std::string arguments = "keys";
  for (const Parcel& parcel : parcels) arguments += " " + shell_word(parcel.path);
  const ProcessResult result = start_runner(arguments);
  failure = describe_failure(result);
  std::vector<std::string> keys = lines_of(result.output);
  if (!result.succeeded() || keys.size() != parcels.size()) keys.clear();
  return keys;
}

void Trip::push(const Parcel& parcel, bool is_missing) {
  require(!options_.skip_push, "--skip-push: the device's copy of {} is {}; run once without --skip-push", parcel.path,
          is_missing ? "missing" : "stale");
  const fs::path path(parcel.path);
  within(parcel.path, [&] {
    // A copy appears under its name only when it is whole.
    write_file(local_.file("parcel"), parcel.contents.text());
    link_->push(local_.file("parcel"), remote("parcel"));
    link_->checked_shell("put it in place",
                         in_folder(fmt::format("chmod 700 {0}/parcel && mkdir -p {1} && mv -f {0}/parcel {2}", name_,
                                               shell_word(path.parent_path().string()), shell_word(parcel.path))));
  });
  pushed_.push_back(fmt::format("{} ({})", path.filename().string(), byte_count(parcel.contents.bytes.size())));
}

void Trip::pull_profile_files() const {
  const std::string listing = link_->shell(in_folder(fmt::format("ls {}/profile", name_))).output;
  for (const std::string& line : lines_of(listing)) {
    const std::string name = fs::path(line).filename();  // A device does not choose where a file goes here.
    link_->pull(remote("profile/" + name), options_.profile_dir + "/" + name);
  }
}

ProcessResult Trip::start_runner(const std::string& arguments) const {
  // Relative, because a search path cannot hold a folder with a colon or a semicolon in its name.
  std::string script = fmt::format(
      "LD_LIBRARY_PATH={0}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}} ADSP_LIBRARY_PATH={0} TAPER_LIBRARIES={0}",
      libraries_folder);
  script += " TMPDIR=" + name_;
  for (const std::string& word : options_.device_launcher) script += " " + shell_word(word);
  return link_->shell(in_folder(fmt::format("{} {} {}", script, runner_path, arguments)));
}

std::string Trip::in_folder(const std::string& script) const {
  return fmt::format("cd {} && {}", shell_word(folder_), script);
}

std::string Trip::remote(std::string_view name) const { return fmt::format("{}/{}/{}", folder_, name_, name); }

}  // namespace taper::device
