// The boundary of the C interface: it checks what the caller passes, and turns every exception into a status.

#include "taper/c/taper.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "taper/c/handles.h"
#include "taper/c/usage.h"
#include "taper/support/text.h"

namespace taper::c {
namespace {

constexpr const char* no_memory = "there is too little memory";
constexpr size_t program_alignment = 16;

thread_local std::string message;
thread_local const char* last_error = "";

taper_status failed(taper_status status, const char* text) noexcept {
  try {
    last_error = message.assign(text).c_str();
  } catch (const std::bad_alloc&) {
    last_error = no_memory;
  }
  return status;
}

template <class Work>
taper_status guarded(const Work& work) noexcept {
  try {
    work();
    return TAPER_OK;
  } catch (const UsageError& error) {
    return failed(TAPER_WRONG_USAGE, error.what());
  } catch (const std::bad_alloc&) {
    return failed(TAPER_FAILED, no_memory);
  } catch (const std::exception& error) {
    return failed(TAPER_FAILED, error.what());
  } catch (...) {
    return failed(TAPER_FAILED, "an exception of an unknown type was thrown");
  }
}

template <class T>
T* given(T* pointer, std::string_view name) {
  expect(pointer, "`{}` is NULL", name);
  return pointer;
}

/// Stores what `make` returns in `result`, or else NULL.
template <class T, class Make>
taper_status giving(T** result, const Make& make) noexcept {
  if (result != nullptr) *result = nullptr;
  return guarded([&] {
    expect(result, "the place for the result is NULL");
    *result = make();
  });
}

/// Fields that the caller's header lacks are zero, and so must those be that this library lacks.
taper_options widened(const taper_options* caller) {
  taper_options options{};
  if (caller == nullptr) return options;
  constexpr size_t smallest = offsetof(taper_options, memory_limit) + sizeof(options.memory_limit), largest = 4096;
  const size_t size = caller->struct_size;
  expect(size >= smallest && size <= largest, "`struct_size` must be sizeof(taper_options), found {}", size);
  const Bytes bytes(reinterpret_cast<const std::byte*>(caller), size);
  const size_t known = std::min(size, sizeof(options));
  expect(std::ranges::all_of(bytes.subspan(known), [](std::byte byte) { return byte == std::byte{0}; }),
         "an option is set that Taper " TAPER_VERSION " does not have");
  std::memcpy(&options, caller, known);
  return options;
}

session::SessionOptions session_options(const taper_options* caller) {
  const taper_options options = widened(caller);
  session::SessionOptions result{.threads = static_cast<int>(std::min<size_t>(options.threads, INT32_MAX)),
                                 .memory_limit = options.memory_limit};
  for (size_t i = 0; i < options.data_file_count; ++i)
    result.data_files.emplace_back(given(given(options.data_files, "data_files")[i], "data_files[i]"));
  return result;
}

bool is_aligned(const void* data, size_t alignment) { return reinterpret_cast<uintptr_t>(data) % alignment == 0; }

HostTensor borrowed_tensor(taper_dtype number, size_t rank, const int64_t* sizes, const void* data, size_t bytes) {
  const std::optional<DType> dtype = dtype_numbered(number);
  if (!dtype) throw UsageError(fmt::format("{} is not a taper_dtype", number));
  expect(rank <= max_rank, "the rank must be at most {}, found {}", max_rank, rank);
  const Shape shape = rank == 0 ? Shape() : Shape(std::span(given(sizes, "sizes"), rank));
  expect(shape.checked_bytes(size_of(*dtype)) == bytes, "{} bytes are not a {}{}", bytes, *dtype, shape);
  alignas(buffer_alignment) static constexpr std::byte no_elements[1] = {};
  const void* elements = bytes == 0 ? no_elements : given(data, "data");
  expect(is_aligned(elements, size_of(*dtype)), "`data` is not aligned for {}", *dtype);
  return {*dtype, shape, elements, nullptr};
}

const taper_port* port_at(const std::vector<taper_port>& ports, size_t index) {
  return index < ports.size() ? &ports[index] : nullptr;
}

}  // namespace
}  // namespace taper::c

using namespace taper;     // NOLINT(google-build-using-namespace)
using namespace taper::c;  // NOLINT(google-build-using-namespace)

const char* taper_version() { return TAPER_VERSION; }

const char* taper_last_error() { return last_error; }

taper_status taper_load_file(const char* path, const taper_options* options, taper_session** session) {
  return giving(session,
                [&] { return new taper_session(session::Session(given(path, "path"), session_options(options))); });
}

taper_status taper_load_memory(const void* data, size_t bytes, const taper_options* options, taper_session** session) {
  return giving(session, [&] {
    const Bytes file(static_cast<const std::byte*>(given(data, "data")), bytes);
    const SharedBytes contents = is_aligned(data, program_alignment) ? SharedBytes{file} : SharedBytes::copy_of(file);
    return new taper_session(session::Session(contents, "the program", session_options(options)));
  });
}

taper_status taper_clone(const taper_session* session, taper_session** clone) {
  return giving(clone, [&] { return new taper_session(given(session, "session")->session.clone()); });
}

void taper_free(taper_session* session) { delete session; }

taper_status taper_reset_state(taper_session* session) {
  return guarded([&] {
    given(session, "session")->forget_results();
    session->session.reset_state();
  });
}

taper_status taper_find_method(taper_session* session, const char* name, taper_method** method) {
  return giving(method, [&] {
    const session::Session& loaded = given(session, "session")->session;
    return &session->methods[&loaded.method(name != nullptr ? name : "") - loaded.methods().data()];
  });
}

size_t taper_method_count(const taper_session* session) { return session != nullptr ? session->methods.size() : 0; }

const char* taper_method_name(const taper_session* session, size_t index) {
  return index < taper_method_count(session) ? session->session.methods()[index].name.c_str() : nullptr;
}

size_t taper_input_count(const taper_method* method) { return method != nullptr ? method->input_ports().size() : 0; }

size_t taper_output_count(const taper_method* method) { return method != nullptr ? method->output_ports().size() : 0; }

const taper_port* taper_input_port(const taper_method* method, size_t index) {
  return method != nullptr ? port_at(method->input_ports(), index) : nullptr;
}

const taper_port* taper_output_port(const taper_method* method, size_t index) {
  return method != nullptr ? port_at(method->output_ports(), index) : nullptr;
}

taper_status taper_bind_input(taper_method* method, size_t index, taper_dtype dtype, size_t rank, const int64_t* sizes,
                              const void* data, size_t bytes) {
  return guarded([&] {
    std::optional<HostTensor>& input = given(method, "method")->unbound_input(index);
    input = borrowed_tensor(dtype, rank, sizes, data, bytes);
  });
}

taper_status taper_run(taper_method* method) {
  return guarded([&] { given(method, "method")->run(); });
}

taper_status taper_get_output(const taper_method* method, size_t index, const taper_tensor** output) {
  return giving(output, [&] { return given(method, "method")->output(index); });
}

taper_status taper_get_updated_input(const taper_method* method, size_t index, const taper_tensor** value) {
  return giving(value, [&] { return given(method, "method")->updated_input(index); });
}
