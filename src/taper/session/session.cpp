#include "taper/session/session.h"

#include <set>

#include "taper/cpu/weight_store.h"
#include "taper/formats/identify/identify.h"
#include "taper/formats/pte/framing.h"
#include "taper/kernels/registry/registry.h"
#include "taper/runtime/program.h"
#include "taper/session/back_ends.h"
#include "taper/session/bound_method.h"
#include "taper/session/bundle.h"
#include "taper/session/open_program.h"
#include "taper/support/cores.h"
#include "taper/support/error_context.h"
#include "taper/support/heap_allocator.h"
#include "taper/support/mapped_file.h"
#include "taper/support/text.h"

namespace taper::session {
namespace {

/// The program's file and its data files.
class Files final : public runtime::PageOwner {
 public:
  Files(const SharedBytes& program, const std::vector<std::string>& data_paths) : all_{program} {
    for (const std::string& path : data_paths) {
      all_.push_back(open_file(path, {FileKind::ptd}).contents);
      data_.push_back(all_.back().bytes);
      check(pte::DataFile::open(data_.back()).status().within({std::string_view(path)}));
    }
  }

  Bytes program() const { return all_.front().bytes; }
  std::span<const Bytes> data() const { return data_; }

  void done_with(Bytes bytes) const override {
    for (const SharedBytes& file : all_) {
      const uintptr_t offset = address_of(bytes) - address_of(file.bytes);
      if (offset < file.bytes.size()) SharedBytes{bytes, file.storage}.done_reading();
    }
  }

 private:
  static uintptr_t address_of(Bytes bytes) { return reinterpret_cast<uintptr_t>(bytes.data()); }

  std::vector<SharedBytes> all_;
  std::vector<Bytes> data_;
};

/// What a session shares with its clones.
struct Shared {
  Shared(const SharedBytes& contents, std::string file_name, const SessionOptions& given)
      : name(std::move(file_name)),
        options(given),
        files(contents, given.data_files),
        bundled(expect_file(contents, name, {FileKind::pte, FileKind::bpte}).kind == FileKind::bpte),
        heap(given.memory_limit) {
    if (given.threads < 0 || given.threads > max_threads)
      throw UsageError(fmt::format("the number of threads must be from 0 to {}, found {}", max_threads, given.threads));
  }

  const std::string name;
  const SessionOptions options;
  const Files files;
  const bool bundled;
  const std::shared_ptr<const std::vector<kernels::Kernel>> kernels = kernels::registered_kernels();
  HeapAllocator heap;
  cpu::WeightStore weights{heap};
};

runtime::Environment with_loop_limit(runtime::Environment environment, uint64_t limit) {
  if (limit != 0) environment.loop_limit = limit;
  return environment;
}

/// Unlike the runtime's own message, this one has room for every name.
void require_nothing_missing(const pte::ProgramFile& file, const runtime::Environment& environment) {
  std::set<std::string> missing;
  runtime::for_each_missing(file, environment, [&missing](std::string_view kind, std::string_view name) {
    missing.insert(fmt::format("{} {}", kind, name));
  });
  require(missing.empty(), "this build of Taper cannot run the program, which needs:\n  {}", join(missing, "\n  "));
}

/// Taper plans every mutable buffer in one memory. ExecuTorch's files mix them with the other tensors.
bool has_no_state(const pte::ProgramFile& file, const pte::wire::Plan& plan) {
  const bool plans_state = pte::has_index(plan.memory_sizes(), pte::state_memory_id) &&
                           pte::item_at(plan.memory_sizes(), pte::state_memory_id) != 0;
  return file.signature(plan) != nullptr && !plans_state;
}

}  // namespace

class Session::Loaded {
 public:
  explicit Loaded(std::shared_ptr<Shared> shared)
      : shared_(std::move(shared)),
        files_(shared_->files),
        heap_(shared_->heap.sharing_limit()),
        back_ends_(heap_, shared_->weights, shared_->options),
        environment_(with_loop_limit({heap_, *shared_->kernels, back_ends_.loaders(), files_.data(), &files_},
                                     shared_->options.loop_limit)),
        program_(environment_) {
    within(shared_->name, [&] {
      load(shared_->bundled ? read_bundle(files_.program()) : Bundle{files_.program()});
      require_npu_for_its_options(shared_->options);
    });
  }

  size_t index_of(std::string_view name) const {
    if (name.empty() && infos.size() == 1) return 0;
    if (name.empty()) name = "forward";
    for (size_t index = 0; index < infos.size(); ++index) {
      if (infos[index].name == name) return index;
    }
    std::vector<std::string_view> names;
    for (const MethodInfo& info : infos) names.push_back(info.name);
    refuse("the program has no method '{}'; it has {}", name, names.empty() ? "none" : join(names));
  }

  std::unique_ptr<Loaded> clone() const { return std::make_unique<Loaded>(shared_); }
  void reset_state() { program_.reset_state(); }
  const BackEnds& back_ends() const { return back_ends_; }

  std::vector<BoundMethod> methods;
  std::vector<MethodInfo> infos;
  std::vector<TestCase> test_cases;
  runtime::Tracer* tracer = nullptr;
  bool stateless = true;

 private:
  void load(Bundle bundle) {
    const pte::ProgramFile file = open_program(bundle.program);
    require_nothing_missing(file, environment_);
    check(program_.load(file));
    for (uint32_t index = 0; index < file.plans().size(); ++index) {
      methods.emplace_back(program_.methods()[index], read_plan_info(file, *file.plans()[index]));
      infos.push_back(methods.back().info());
      stateless = stateless && has_no_state(file, *file.plans()[index]);
    }
    test_cases = std::move(bundle.test_cases);
    for (TestCase& test : test_cases) test.inputs = methods[index_of(test.method)].without_fixed(test.inputs);
  }

  void require_npu_for_its_options(const SessionOptions& options) const {
    if (back_ends_.uses_qualcomm_npu()) return;
    require(!options.shared_buffer, "--shared-buffer: none of its delegates has memory to share; Qualcomm's NPU does");
    require(options.htp_performance_mode.empty(), "--htp-performance-mode: none of it runs on Qualcomm's NPU");
  }

  std::shared_ptr<Shared> shared_;
  const Files& files_;
  HeapAllocator heap_;
  BackEnds back_ends_;
  runtime::Environment environment_;
  runtime::Program program_;
};

Session::Session(const std::string& file, const SessionOptions& options)
    : Session(MappedFile::open(file), file, options) {}

Session::Session(const SharedBytes& contents, const std::string& name, const SessionOptions& options)
    : Session(std::make_unique<Loaded>(std::make_shared<Shared>(contents, name, options))) {}

Session::Session(std::unique_ptr<Loaded> loaded) : loaded_(std::move(loaded)) {}

Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Session Session::clone() const { return Session(loaded_->clone()); }

bool Session::is_stateless() const { return loaded_->stateless; }

std::span<const MethodInfo> Session::methods() const { return loaded_->infos; }

const MethodInfo& Session::method(std::string_view name) const { return loaded_->infos[loaded_->index_of(name)]; }

const Results& Session::call_borrowed(std::span<const HostTensor> inputs, std::string_view method) {
  return loaded_->methods[loaded_->index_of(method)].call(inputs, loaded_->tracer);
}

Results Session::call(std::span<const HostTensor> inputs, std::string_view method) {
  Results results = call_borrowed(inputs, method);
  for (HostTensor& output : results.outputs) output = HostTensor::copy_of(output.view());
  for (UpdatedInput& updated : results.updated_inputs) updated.value = HostTensor::copy_of(updated.value.view());
  return results;
}

void Session::reset_state() { loaded_->reset_state(); }

void Session::set_tracer(runtime::Tracer* tracer) { loaded_->tracer = tracer; }

std::vector<std::string> Session::stand_ins() const {
  std::vector<std::string> sentences;
  for (const runtime::DelegateLoader* loader : loaded_->back_ends().loaders()) {
    if (!loader->stand_in().empty()) sentences.emplace_back(loader->stand_in());
  }
  return sentences;
}

std::span<const TestCase> Session::test_cases() const { return loaded_->test_cases; }

}  // namespace taper::session
