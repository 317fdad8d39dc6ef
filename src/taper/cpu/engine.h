#pragma once

#include <memory>
#include <string_view>

#include "taper/runtime/delegate.h"

namespace taper::cpu {

class Graph;
struct Resources;

/// The back-end id of the engine's own blobs.
constexpr std::string_view backend_id = "TaperCpuBackend";

struct EngineOptions {
  /// Counting the caller's. 0 means as many as the cores that the process may use.
  int threads = 0;
  /// Winograd convolution does less arithmetic, but its weights take up to four times the memory.
  bool winograd = true;
};

/// The tuned CPU engine. It holds what its delegates share, the threads and the packed weights, so it outlives them
/// and runs one of them at a time.
class Engine final : public runtime::DelegateLoader {
 public:
  /// Packed weights come from `weights`, which outlives the engine.
  explicit Engine(Allocator& weights, const EngineOptions& options = {});
  ~Engine();

  std::string_view id() const override { return backend_id; }
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* delegate) override;

 private:
  std::unique_ptr<Resources> resources_;
};

}  // namespace taper::cpu
