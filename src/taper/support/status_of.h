#pragma once

#include <new>

#include "taper/support/error.h"

namespace taper {

/// Does `work`, and turns what it throws into a Status: the runtime, which calls delegates, has no exceptions.
template <class Work>
Status status_of(Code code, Work&& work) {
  try {
    work();
    return {};
  } catch (const std::bad_alloc&) {
    return fail(Code::out_of_memory, "there is too little memory");
  } catch (const std::exception& error) {
    return fail(code, error.what());
  }
}

}  // namespace taper
