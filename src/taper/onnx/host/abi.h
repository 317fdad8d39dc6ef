#pragma once

// The entries of ONNX Runtime's C interface (MIT) that Taper calls. The library hands out a table of functions to which
// its releases only append, so a slot and a signature declare an entry for good.

#include <cstddef>
#include <cstdint>

namespace taper::onnx::abi {

/// The oldest release that is accepted is 1.23, the first whose providers can be plug-ins.
constexpr uint32_t version = 23;

struct Allocator;
struct Compilation;
struct Device;
struct Environment;
struct Hardware;
struct MemoryInfo;
struct Options;
struct Session;
struct TensorInfo;
struct Value;
/// Null means success.
struct Status;

using Table = void* const*;

/// What the library's one exported function, `OrtGetApiBase`, gives.
struct Base {
  Table (*table)(uint32_t version);
  const char* (*release)();
};

template <class Signature>
struct Entry {
  size_t slot;
  Signature* in(Table table) const { return reinterpret_cast<Signature*>(table[slot]); }
};

using Text = const char*;
using Texts = const Text*;
using Logger = void(void* context, int severity, Text category, Text id, Text location, Text message);

constexpr int severity_error = 3;
constexpr int optimize_nothing = 0;
constexpr int plain_allocator = 0, default_memory = 0;

// Each comment gives the name in onnxruntime_c_api.h.
constexpr Entry<Text(const Status*)> message_of{2};  // GetErrorMessage
constexpr Entry<void(Status*)> release_status{93};   // ReleaseStatus

constexpr Entry<Status*(Logger*, void*, int, Text, Environment**)> create_environment{4};  // CreateEnvWithCustomLogger
constexpr Entry<Status*(const Environment*)> disable_telemetry{6};                         // DisableTelemetryEvents

constexpr Entry<Status*(Environment*, Text, Text)> register_provider{301};  // RegisterExecutionProviderLibrary
constexpr Entry<Status*(const Environment*, const Device* const**, size_t*)> list_devices{303};  // GetEpDevices
constexpr Entry<Text(const Device*)> provider_of{312};                                           // EpDevice_EpName
constexpr Entry<const Hardware*(const Device*)> hardware_of{316};                                // EpDevice_Device
constexpr Entry<uint32_t(const Hardware*)> vendor_id{308};  // HardwareDevice_VendorId
constexpr Entry<uint32_t(const Hardware*)> model_id{310};   // HardwareDevice_DeviceId

constexpr Entry<Status*(Options**)> create_options{10};           // CreateSessionOptions
constexpr Entry<void(Options*)> release_options{100};             // ReleaseSessionOptions
constexpr Entry<Status*(Options*, int)> set_optimization{23};     // SetSessionGraphOptimizationLevel
constexpr Entry<Status*(Options*, int)> set_threads{24};          // SetIntraOpNumThreads
constexpr Entry<Status*(Options*, Text, Text)> add_setting{130};  // AddSessionConfigEntry
constexpr Entry<Status*(Options*, Environment*, const Device* const*, size_t, Texts, Texts, size_t)> add_provider{
    304};  // SessionOptionsAppendExecutionProvider_V2

constexpr Entry<Status*(const Environment*, const void*, size_t, const Options*, Session**)> create_session{
    8};                                                              // CreateSessionFromArray
constexpr Entry<void(Session*)> release_session{95};                 // ReleaseSession
constexpr Entry<Status*(const Session*, size_t*)> input_count{30};   // SessionGetInputCount
constexpr Entry<Status*(const Session*, size_t*)> output_count{31};  // SessionGetOutputCount
constexpr Entry<Status*(Session*, const void*, Texts, const Value* const*, size_t, Texts, size_t, Value**)> run{
    9};  // Run

constexpr Entry<Status*(int, int, MemoryInfo**)> create_memory_info{69};  // CreateCpuMemoryInfo
constexpr Entry<Status*(const MemoryInfo*, void*, size_t, const int64_t*, size_t, int, Value**)> wrap_tensor{
    49};                                                                     // CreateTensorWithDataAsOrtValue
constexpr Entry<void(Value*)> release_value{96};                             // ReleaseValue
constexpr Entry<Status*(Value*, void**)> data_of{51};                        // GetTensorMutableData
constexpr Entry<Status*(const Value*, TensorInfo**)> describe{65};           // GetTensorTypeAndShape
constexpr Entry<void(TensorInfo*)> release_info{99};                         // ReleaseTensorTypeAndShapeInfo
constexpr Entry<Status*(const TensorInfo*, int*)> element_type_of{60};       // GetTensorElementType
constexpr Entry<Status*(const TensorInfo*, size_t*)> rank_of{61};            // GetDimensionsCount
constexpr Entry<Status*(const TensorInfo*, int64_t*, size_t)> sizes_of{62};  // GetDimensions

constexpr Entry<Status*(Text, int, int, int, MemoryInfo**)> name_memory{68};                     // CreateMemoryInfo
constexpr Entry<void(MemoryInfo*)> release_memory_info{94};                                      // ReleaseMemoryInfo
constexpr Entry<Status*(const Session*, const MemoryInfo*, Allocator**)> create_allocator{131};  // CreateAllocator
constexpr Entry<void(Allocator*)> release_allocator{132};                                        // ReleaseAllocator
constexpr Entry<Status*(Allocator*, const int64_t*, size_t, int, Value**)> allocate_tensor{
    48};  // CreateTensorAsOrtValue

constexpr Entry<Table()> compile_table{294};  // GetCompileApi

/// The entries of that second table. Most of their names start with ModelCompilationOptions_.
namespace compiling {
constexpr Entry<void(Compilation*)> release{0};  // ReleaseModelCompilationOptions
constexpr Entry<Status*(const Environment*, const Options*, Compilation**)> create{
    1};  // CreateModelCompilationOptionsFromSessionOptions
constexpr Entry<Status*(Compilation*, const void*, size_t)> set_input{3};  // SetInputModelFromBuffer
constexpr Entry<Status*(Compilation*, Text)> set_output{4};                // SetOutputModelPath
constexpr Entry<Status*(Compilation*, bool)> set_embedding{7};             // SetEpContextEmbedMode
constexpr Entry<Status*(const Environment*, const Compilation*)> run{8};   // CompileModel
constexpr Entry<Status*(Compilation*, uint32_t)> set_flags{9};             // SetFlags
constexpr Entry<Status*(Compilation*, int)> set_optimization{11};          // SetGraphOptimizationLevel

constexpr uint32_t must_compile_a_node = 1;
}  // namespace compiling

}  // namespace taper::onnx::abi
