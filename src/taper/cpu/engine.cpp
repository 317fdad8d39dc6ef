#include "taper/cpu/engine.h"

namespace taper::cpu {

struct Resources {};

Engine::Engine(Allocator& /*weights*/, const EngineOptions& /*options*/) {}
Engine::~Engine() = default;

Result<runtime::Delegate*> Engine::load(const runtime::DelegateSource& /*source*/, Allocator& /*allocator*/) {
  return fail(Code::unsupported, "the CPU engine has no operators yet");
}

void Engine::unload(runtime::Delegate* /*delegate*/) {}

}  // namespace taper::cpu
