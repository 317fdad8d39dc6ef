// ONNX Runtime with a made-up GPU, for test_tensorrt.py. It prints what it is asked, runs every model on the CPU, and
// saves a model itself as its "engine". $GPU is the device's id, or 0 for none.

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

struct Base {
  void** (*table)(uint32_t version);
  const char* (*release)();
};

constexpr size_t slots = 317;
void** real = nullptr;
void* table[slots];
const char* provider = nullptr;
char engine_file[4096];

uint32_t gpu() { return std::atoi(std::getenv("GPU")); }

void* register_provider(void* /*environment*/, const char* name, const char* /*file*/) {
  provider = strdup(name);
  return nullptr;
}

void* list_devices(void* /*environment*/, const char*** devices, size_t* count) {
  *devices = &provider;
  *count = gpu() != 0 ? 1 : 0;
  return nullptr;
}

const char* same(const char* device) { return device; }

void* add_provider(void*, void*, void*, size_t, const char** keys, const char** values, size_t count) {
  for (size_t i = 0; i < count; ++i) std::fprintf(stderr, "%s=%s\n", keys[i], values[i]);
  return nullptr;
}

void* add_setting(void* /*options*/, const char* key, const char* value) {
  std::fprintf(stderr, "%s=%s\n", key, value);
  if (std::strcmp(key, "ep.context_file_path") == 0) std::snprintf(engine_file, sizeof(engine_file), "%s", value);
  return nullptr;
}

void* create_session(void* environment, const void* model, size_t size, void* options, void* session) {
  if (std::FILE* file = std::fopen(engine_file, "wb")) {
    std::fputs("the provider builds an engine\n", stderr);
    std::fwrite(model, 1, size, file);
    std::fclose(file);
  }
  return reinterpret_cast<decltype(&create_session)>(real[8])(environment, model, size, options, session);
}

void** mock_table(uint32_t version) {
  std::fprintf(stderr, "telemetry=%s\n", std::getenv("ORT_DISABLE_TELEMETRY") != nullptr ? "off" : "on");
  void* library = dlopen(std::getenv("REAL_ONNXRUNTIME"), RTLD_NOW);
  real = reinterpret_cast<Base* (*)()>(dlsym(library, "OrtGetApiBase"))()->table(version);
  std::memcpy(table, real, sizeof(table));
  table[8] = reinterpret_cast<void*>(create_session);
  table[130] = reinterpret_cast<void*>(add_setting);
  table[301] = reinterpret_cast<void*>(register_provider);
  table[303] = reinterpret_cast<void*>(list_devices);
  table[304] = reinterpret_cast<void*>(add_provider);
  table[308] = table[310] = reinterpret_cast<void*>(gpu);
  table[312] = table[316] = reinterpret_cast<void*>(same);
  return table;
}

}  // namespace

extern "C" const Base* OrtGetApiBase() {
  static const Base base = {mock_table, [] { return "mock"; }};
  return &base;
}
