#pragma once

#include <optional>
#include <string_view>

#include "taper/base/allocator.h"
#include "taper/base/bytes.h"
#include "taper/base/evalue.h"
#include "taper/base/status.h"
#include "taper/runtime/tracer.h"

namespace taper::pte::wire {
struct Delegate;
}

namespace taper::runtime {

/// Weights stored by name, in the program or in a .ptd file beside it. The bytes outlive every delegate.
class NamedData {
 public:
  virtual std::optional<Bytes> find(std::string_view key) const = 0;
  /// Says that `bytes` have been copied, so that the pages of a mapped file can be dropped. They stay readable.
  virtual void done_with(Bytes bytes) const = 0;

 protected:
  ~NamedData() = default;
};

/// The settings that a back end's compile half stored beside its blob.
class CompileSpecs {
 public:
  CompileSpecs() = default;
  explicit CompileSpecs(const pte::wire::Delegate& stored) : stored_(&stored) {}

  /// The first value with that key. It is untrusted, and may be any bytes.
  std::optional<std::string_view> find(std::string_view key) const;

 private:
  const pte::wire::Delegate* stored_ = nullptr;
};

/// What a file holds for one delegate.
struct DelegateSource {
  Bytes blob;
  const NamedData& named_data;
  /// The arguments of its first call. Tensors have their stored shapes, and maybe no data yet.
  EValue::List args;
  /// False if any of those shapes may change between calls.
  bool static_shapes = true;
  CompileSpecs specs = {};
};

/// One loaded partition.
class Delegate {
 public:
  /// `args` are the inputs, then the outputs, which the delegate resizes. `tracer` is null unless tracing is on.
  virtual Status run(EValue::List args, Tracer* tracer) = 0;

 protected:
  ~Delegate() = default;
};

/// The run half of a back end. It outlives its delegates, and holds what they share, such as threads.
class DelegateLoader {
 public:
  /// The back-end id in the file, such as "XnnpackBackend".
  virtual std::string_view id() const = 0;
  /// Verifies the blob, which is untrusted, and prepares to run it. What cannot run on this machine fails here, and not
  /// in `run`: a compile then keeps its file, and says why it was not verified.
  virtual Result<Delegate*> load(const DelegateSource& source, Allocator& allocator) = 0;
  virtual void unload(Delegate* delegate) = 0;
  /// If something other than the real target runs the delegates loaded so far, a sentence that says what.
  virtual std::string_view stand_in() const { return {}; }

 protected:
  ~DelegateLoader() = default;
};

}  // namespace taper::runtime
