#include "taper/backends/arm/host/loaders.h"

#include "taper/support/status_of.h"

namespace taper::backends::arm {

Status HostDelegate::run(EValue::List args, runtime::Tracer* /*tracer*/) {
  return status_of(Code::unsupported, [&] { call(args); });
}

Result<runtime::Delegate*> HostLoader::load(const runtime::DelegateSource& source, Allocator& allocator) {
  std::unique_ptr<HostDelegate> delegate;
  TAPER_TRY(status_of(Code::unsupported, [&] { delegate = make_(source, allocator); }));
  is_used_ = true;
  return delegate.release();
}

void HostLoader::unload(runtime::Delegate* delegate) { delete static_cast<HostDelegate*>(delegate); }

}  // namespace taper::backends::arm
