#include "taper/backends/arm/host/loaders.h"

#include <new>

#include "taper/support/error.h"

namespace taper::backends::arm {
namespace {

/// The runtime has no exceptions, so none may pass through it.
template <class Work>
Status guarded(const Work& work) {
  try {
    work();
    return {};
  } catch (const std::bad_alloc&) {
    return fail(Code::out_of_memory, "out of memory");
  } catch (const std::exception& error) {
    return fail(Code::unsupported, error.what());
  }
}

}  // namespace

Status HostDelegate::run(EValue::List args, runtime::Tracer* /*tracer*/) {
  return guarded([&] { call(args); });
}

Result<runtime::Delegate*> HostLoader::load(const runtime::DelegateSource& source, Allocator& allocator) {
  std::unique_ptr<HostDelegate> delegate;
  TAPER_TRY(guarded([&] { delegate = make_(source, allocator); }));
  is_used_ = true;
  return delegate.release();
}

void HostLoader::unload(runtime::Delegate* delegate) { delete static_cast<HostDelegate*>(delegate); }

}  // namespace taper::backends::arm
