#include "taper/cpu/thread_pool.h"

#include <chrono>
#include <memory>
#include <system_error>

namespace taper::cpu {
namespace {

using Clock = std::chrono::steady_clock;

/// Longer than most gaps between two steps, and far shorter than a time slice.
constexpr std::chrono::microseconds spin_time(200);

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Whether `done` came true within the spin time.
template <class Done>
bool spin_until(Done done) {
  if (done()) return true;
  const Clock::time_point deadline = Clock::now() + spin_time;
  do {
    for (int i = 0; i < 64; ++i) {
      if (done()) return true;
      relax();
    }
  } while (Clock::now() < deadline);
  return false;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(threads) {
  workers_.reserve(threads - 1);
  for (int thread = 1; thread < threads; ++thread) {
    try {
      workers_.emplace_back([this, thread] { serve(thread); });
    } catch (const std::system_error&) {
      break;
    }
  }
}

ThreadPool::~ThreadPool() {
  if (::getpid() != process_) {
    // The handles may name other threads by now, so they are forgotten, and neither joined nor detached.
    for (std::thread& worker : workers_) std::construct_at(&worker);
    return;
  }
  stopping_ = true;
  ++job_number_;
  job_number_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::dispatch(int64_t tasks, const void* context, Call call) {
  if (tasks <= 1 || workers_.empty() || tasks > UINT32_MAX) {
    for (int64_t task = 0; task < tasks; ++task) call(context, task, 0);
    return;
  }
  context_ = context;
  call_ = call;
  unfinished_.store(tasks, std::memory_order_relaxed);
  const auto boundary = [&](int thread) { return static_cast<uint32_t>((tasks * thread + threads() - 1) / threads()); };
  for (int thread = 0; thread < threads(); ++thread) {
    shares_[thread].tasks.store({boundary(thread), boundary(thread + 1)}, std::memory_order_release);
  }
  ++job_number_;
  job_number_.notify_all();
  work(0);
  if (spin_until([this] { return unfinished_.load(std::memory_order_acquire) == 0; })) return;
  for (int64_t left = unfinished_; left != 0; left = unfinished_) unfinished_.wait(left);
}

void ThreadPool::work(int thread) {
  int64_t finished = 0;
  for (int i = 0; i < threads(); ++i) {
    std::atomic<Unclaimed>& share = shares_[(thread + i) % threads()].tasks;
    // Owners take from the front and others from the back, which keeps each thread's tasks together.
    const bool own = i == 0;
    for (Unclaimed seen = share.load(std::memory_order_relaxed); seen.begin < seen.end;) {
      const Unclaimed rest = own ? Unclaimed{seen.begin + 1, seen.end} : Unclaimed{seen.begin, seen.end - 1};
      if (!share.compare_exchange_weak(seen, rest, std::memory_order_acquire, std::memory_order_relaxed)) continue;
      call_(context_, own ? seen.begin : rest.end, thread);
      ++finished;
      seen = rest;
    }
  }
  if (finished > 0 && unfinished_.fetch_sub(finished) == finished) unfinished_.notify_one();
}

void ThreadPool::serve(int thread) {
  for (uint32_t served = 0;;) {
    if (!spin_until([&] { return job_number_.load(std::memory_order_relaxed) != served; })) job_number_.wait(served);
    served = job_number_;
    if (stopping_) return;
    work(thread);
  }
}

}  // namespace taper::cpu
