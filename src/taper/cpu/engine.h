#pragma once

#include <memory>
#include <string_view>

#include "taper/runtime/delegate.h"

namespace taper::cpu {

struct Graph;
struct Kernels;
struct Resources;
class WeightStore;

/// The back-end id of the engine's own blobs.
constexpr std::string_view backend_id = "TaperCpuBackend";

struct EngineOptions {
  /// Counting the caller's. 0 means as many as the cores that the process may use.
  int threads = 0;
  /// Null means the best that the CPU runs and TAPER_MAX_ISA allows.
  const Kernels* kernels = nullptr;
  /// False runs each node by itself, which is slower and shows a tracer every value.
  bool fuses = true;
  /// Engines that are given one store pack each weight once between them. Null means a store of the engine's own.
  WeightStore* weights = nullptr;
};

/// The tuned CPU engine. Its delegates share its threads, packed weights and working memory, so it outlives them and
/// only one of them runs at a time.
class Engine final : public runtime::DelegateLoader {
 public:
  /// The working memory, and a weight store of its own, come from `allocator`, which outlives the engine.
  explicit Engine(Allocator& allocator, const EngineOptions& options = {});
  ~Engine();

  std::string_view id() const override { return backend_id; }
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  /// Loads a graph that was built by hand or translated from another format. `source.blob` is not read.
  Result<runtime::Delegate*> load(Graph graph, const runtime::DelegateSource& source);
  void unload(runtime::Delegate* delegate) override;

  WeightStore& weights() const;

 private:
  std::unique_ptr<WeightStore> own_weights_;
  std::unique_ptr<Resources> resources_;
  bool fuses_;
};

}  // namespace taper::cpu
