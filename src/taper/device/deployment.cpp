#include "taper/device/deployment.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "taper/device/libraries.h"
#include "taper/formats/identify/identify.h"
#include "taper/inspect/compiled.h"
#include "taper/options/settings.h"
#include "taper/session/bundle.h"
#include "taper/session/open_program.h"
#include "taper/session/plan_info.h"
#include "taper/support/error_context.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_files.h"

namespace taper::device {
namespace {

namespace fs = std::filesystem;
using runner::Job;
using session::TestCase;

/// As a Session gives them: without the inputs that the export fixed.
std::vector<TestCase> read_test_cases(const SharedBytes& contents) {
  if (identify(contents) != FileKind::bpte) return {};
  session::Bundle bundle = session::read_bundle(contents.bytes);
  const pte::ProgramFile file = session::open_program(bundle.program);
  for (const pte::wire::Plan* plan : file.plans()) {
    const session::MethodInfo method = session::read_plan_info(file, *plan).method;
    for (TestCase& test : bundle.test_cases) {
      if (test.method != method.name || test.inputs.size() != method.inputs.size()) continue;
      for (size_t i = test.inputs.size(); i-- > 0;) {
        if (!method.inputs[i].is_tensor) test.inputs.erase(test.inputs.begin() + static_cast<ptrdiff_t>(i));
      }
    }
  }
  return std::move(bundle.test_cases);
}

/// A file's name on the device. Scripts have one line.
std::string plain_name(const fs::path& path) {
  std::string name = path.filename();
  std::replace(name.begin(), name.end(), '\n', '_');
  return name;
}

}  // namespace

Deployment::Deployment(SharedBytes program, std::string name, Options options, Notes notes, bool fuses)
    : program_(std::move(program)),
      name_(std::move(name)),
      options_(std::move(options)),
      notes_(std::move(notes)),
      fuses_(fuses) {
  if (options_.compile_only) options::misuse("--compile-only runs nothing, and touches no device");
  require_device_for_its_options(options_);
  if (!options_.profile_dir.empty()) {
    profiler_folder_ = std::make_unique<TemporaryFolder>();
    profile_dir_ = std::exchange(options_.profile_dir, profiler_folder_->path());
  }
  if (options_.device.empty()) {
    here_.emplace(program_, name_, session_options(options_, fuses));
    for (const std::string& stand_in : here_->session().stand_ins()) notes_(stand_in);
    return;
  }
  within(name_, [&] {
    test_cases_ = read_test_cases(program_);
    method_ = inspect::read_compiled(program_, options_.method).method;
  });
}

const session::MethodInfo& Deployment::method() const {
  return here_ ? here_->session().method(options_.method) : method_;
}

std::span<const TestCase> Deployment::test_cases() const { return here_ ? here_->session().test_cases() : test_cases_; }

runner::Outcome Deployment::perform(const Job& job) {
  runner::Outcome outcome = here_ ? here_->perform(job) : perform_on_device(job);
  if (profiler_folder_) keep_profiler_files();
  return outcome;
}

void Deployment::keep_profiler_files() const {
  const std::set<fs::path> files(fs::directory_iterator(profiler_folder_->path()), {});
  if (files.empty()) return notes_("--profile-dir: nothing was written, since no vendor's profiler ran");
  make_folder(profile_dir_);
  OutputFiles kept;
  for (const fs::path& file : files) kept.add(profile_dir_ / file.filename()).write(MappedFile::open(file).bytes);
  kept.commit();
}

runner::Outcome Deployment::perform_on_device(const Job& job) const {
  try {
    return within(options_.device, [&] { return make_trip(job); });
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("No space left") == std::string::npos) throw;
    refuse("{}\nA disk is full. Free some space on it, or name a folder on another with --device-dir", error.what());
  }
}

runner::Outcome Deployment::make_trip(const Job& job) const {
  runner::Request request{.program = "programs/" + plain_name(fs::path(name_).replace_extension(".pte")),
                          .program_key = runner::file_key(program_),
                          .name = name_,
                          .session = session_options(options_, fuses_),
                          .job = job};
  std::vector<Parcel> parcels = {{request.program, program_}};
  for (std::string& path : request.session.data_files) {
    const SharedBytes contents = open_file(path, {FileKind::ptd}).contents;
    path = fmt::format("data/{}-{}", parcels.size(), plain_name(path));
    parcels.push_back({path, contents});
  }

  Trip trip(options_, notes_);
  for (Parcel& library : libraries_for(method_, trip.platform(), options_)) parcels.push_back(std::move(library));
  trip.deliver(parcels);
  runner::Outcome outcome = trip.ask(std::move(request));
  runner::require_answers(job, method_, outcome);
  for (const std::string& stand_in : outcome.stand_ins) notes_(stand_in);
  return outcome;
}

session::SessionOptions session_options(const Options& options, bool fuses) {
  return {.threads = static_cast<int>(options.threads),
          .data_files = options.data,
          .fuses = fuses,
          .profile_level = static_cast<session::ProfileLevel>(options::choice_of("profile_level", options)),
          .profile_folder = options.profile_dir,
          .shared_buffer = options.shared_buffer,
          .htp_performance_mode = options.htp_performance_mode,
          .tensorrt_on_cpu = options.tensorrt_on_cpu};
}

void require_device_for_its_options(const Options& options) {
  if (!options.device.empty()) return;
  for (const options::Option& option : options::table()) {
    if (option.group == options::Group::device && option.value_in(options) != option.value_in({}))
      options::misuse("{} needs --device", option.flag());
  }
}

std::string pre_generated_program(const std::string& archive, const Options& options) {
  options::check_consistent(options);
  fs::path path = options.pre_gen_pte;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) path /= fs::path(archive).filename().replace_extension(".pte");
  require(fs::exists(path, ignored), "--pre-gen-pte: there is no file {}; --compile-only writes one", path.string());
  return path;
}

}  // namespace taper::device
