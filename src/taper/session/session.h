#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "taper/runtime/tracer.h"
#include "taper/support/host_tensor.h"
#include "taper/support/shared_bytes.h"

namespace taper::session {

/// How much a trace shows: only whole calls, also instructions, also the steps inside delegates, or all that a vendor's
/// profiler can record.
enum class ProfileLevel : uint8_t { off, basic, detailed, optrace };

struct SessionOptions {
  /// 0 means as many as the cores that the process may use.
  int threads = 1;
  /// .ptd files with the weights that the program keeps outside itself.
  std::vector<std::string> data_files;
  /// False makes the CPU engine run each node by itself, so that a tracer sees every value.
  bool fuses = true;
  /// An accelerator must know at load whether it will be profiled.
  ProfileLevel profile_level = ProfileLevel::off;
  /// Where a vendor's profiler leaves its own files. Empty means that they are not kept.
  std::string profile_folder;
  /// Delegates keep their inputs and outputs in memory that they share with their accelerator, or loading fails.
  bool shared_buffer = false;
  /// The Qualcomm NPU's performance mode. Empty means the file's.
  std::string htp_performance_mode;
  /// TensorRT's partitions run on ONNX Runtime's CPU, as a stand-in for the GPU.
  bool tensorrt_on_cpu = false;
  /// The most bytes of tensors, tables and packed weights. 0 means all the memory that the process may use.
  /// A session's clones count against the same limit.
  size_t memory_limit = 0;
  /// The most loop iterations in one call. 0 means the runtime's own limit.
  uint64_t loop_limit = 0;
};

/// One input or output of a method. A number travels as a tensor of rank 0; None and a string as an empty tensor.
struct Port {
  /// As in the source, or "input_0" and so on where the file does not say.
  std::string name;
  DType dtype = DType::f32;
  /// A shape that the method accepts. It is the only one unless `dynamic` is set.
  Shape shape;
  bool dynamic = false;
  /// False for a number, None or a string.
  bool is_tensor = true;
  /// For people: "float32[1, s0]", "int", "None".
  std::string type;
};

/// One instruction, for those who show a trace.
struct InstructionInfo {
  /// The operator ("aten::add.out"), the back end's id, or "move", "jump" or "free".
  std::string name;
  bool is_delegate = false;
  /// The debug id of the node whose results it computes, if Taper wrote the file. Those are the last arguments of a
  /// delegate or a view, and come just before the last of a kernel.
  std::optional<uint32_t> node;
};

struct MethodInfo {
  std::string name;
  /// What the caller gives. Inputs that the export fixed to one value are left out.
  std::vector<Port> inputs;
  /// What the model returns, flattened.
  std::vector<Port> outputs;
  std::vector<InstructionInfo> instructions;
  size_t arena_bytes = 0;
};

/// An input that the model changed in place.
struct UpdatedInput {
  size_t index = 0;
  HostTensor value;
};

struct Results {
  std::vector<HostTensor> outputs;
  /// The caller's own tensors are never written.
  std::vector<UpdatedInput> updated_inputs;
};

/// One test case of a .bpte file.
struct TestCase {
  std::string method;
  std::vector<HostTensor> inputs;
  std::vector<HostTensor> expected_outputs;
};

/// A .pte or .bpte program, loaded with every kernel and back end and ready to call. Failures throw Error.
/// One thread calls it at a time; give each further thread a `clone`.
class Session {
 public:
  /// Maps the file.
  explicit Session(const std::string& file, const SessionOptions& options = {});
  /// Keeps the contents of a file. Messages call it `name`.
  Session(const SharedBytes& contents, const std::string& name, const SessionOptions& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// Another session of the same program and options. It shares the file and the weights, packed ones too, and has its
  /// own working memory, threads and mutable buffers, which start from their initial values. Either may outlive the
  /// other. Any thread may clone a session, even while another is calling it.
  Session clone() const;
  /// Whether it is certain that no call depends on an earlier one. A file that Taper did not write does not say.
  bool is_stateless() const;

  std::span<const MethodInfo> methods() const;
  /// An empty name means "forward", or else the only method.
  const MethodInfo& method(std::string_view name = {}) const;

  /// Runs a method. The results are the caller's to keep.
  Results call(std::span<const HostTensor> inputs, std::string_view method = {});
  /// Like `call`, but it neither copies nor allocates the results: they last until this session is next used.
  const Results& call_borrowed(std::span<const HostTensor> inputs, std::string_view method = {});

  /// Gives every mutable buffer its initial value again.
  void reset_state();
  /// `tracer` watches every later call. Null turns tracing off.
  void set_tracer(runtime::Tracer* tracer);

  /// A sentence for each back end whose delegates run on a stand-in, and not on the real target.
  std::vector<std::string> stand_ins() const;

  /// Those of a .bpte file; none for a .pte. Give each one's inputs to `call`.
  std::span<const TestCase> test_cases() const;

 private:
  class Loaded;
  explicit Session(std::unique_ptr<Loaded> loaded);

  std::unique_ptr<Loaded> loaded_;
};

}  // namespace taper::session
