#pragma once

#include <optional>
#include <span>

#include "taper/backends/qnn/format/blob.h"
#include "taper/backends/qnn/run/loader.h"
#include "taper/onnx/host/session.h"
#include "taper/support/host_tensor.h"
#include "taper/support/temporary_folder.h"

namespace taper::backends::qnn {

/// One partition, loaded in the provider.
class NpuDelegate final : public runtime::Delegate {
 public:
  /// `index` counts the program's partitions for the NPU. Throws an Error.
  NpuDelegate(const Blob& blob, const runtime::DelegateSource& source, const QnnLoader::Settings& settings,
              size_t index);

  Status run(EValue::List args, runtime::Tracer* tracer) override;

 private:
  void call(EValue::List args, runtime::Tracer* tracer);
  void report_steps(runtime::Tracer* tracer);

  /// Declared before the session, which writes there until it ends.
  std::optional<TemporaryFolder> scratch_;
  /// The provider's CSV file, to which each call adds rows, and how much of it has been read. Empty if there is none.
  std::string profile_;
  size_t profile_read_ = 0;
  std::optional<onnx::Session> session_;

  std::vector<Probe> probes_;
  /// The model's outputs after the delegate's own.
  std::vector<HostTensor> extra_outputs_;
};

}  // namespace taper::backends::qnn
