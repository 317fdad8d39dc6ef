#include "taper/backends/qnn/run/loader.h"

#include "taper/backends/qnn/provider/provider.h"
#include "taper/backends/qnn/run/delegate.h"
#include "taper/support/status_of.h"

namespace taper::backends {

std::string_view QnnLoader::id() const { return qnn::backend_id; }

Result<runtime::Delegate*> QnnLoader::load(const runtime::DelegateSource& source, Allocator& /*allocator*/) {
  runtime::Delegate* delegate = nullptr;
  TAPER_TRY(status_of(Code::unsupported, [&] {
    delegate = new qnn::NpuDelegate(qnn::read_blob(source.blob), source, settings_, count_++);
  }));
  return delegate;
}

void QnnLoader::unload(runtime::Delegate* delegate) { delete static_cast<qnn::NpuDelegate*>(delegate); }

std::string_view QnnLoader::stand_in() const {
  return qnn::is_simulated && has_loaded() ? "Qualcomm's simulator stands in for the NPU, so times are not a device's"
                                           : "";
}

}  // namespace taper::backends
