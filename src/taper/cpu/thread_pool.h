#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace taper::cpu {

/// Runs numbered tasks on the caller's thread and its own.
///
/// Each thread starts on its own run of consecutive tasks, so it tends to meet the same rows layer after layer, and
/// then takes what the others have left. The caller waits only for tasks that have begun: a thread that is asleep or
/// has lost its core holds nobody up.
class ThreadPool {
 public:
  /// `threads` counts the caller's. If the system refuses some, the others do their share.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int threads() const { return static_cast<int>(shares_.size()); }

  /// Calls `body(task, thread)` for every task below `tasks`, and returns when all are done. It does not allocate.
  template <class Body>
  void run(int64_t tasks, const Body& body) {
    dispatch(tasks, &body,
             [](const void* context, int64_t task, int thread) { (*static_cast<const Body*>(context))(task, thread); });
  }

 private:
  using Call = void (*)(const void* context, int64_t task, int thread);

  /// Tasks that nobody has begun.
  struct Unclaimed {
    uint32_t begin;
    uint32_t end;
  };
  struct alignas(64) Share {
    std::atomic<Unclaimed> tasks;
  };

  void dispatch(int64_t tasks, const void* context, Call call);
  void work(int thread);
  void serve(int thread);

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  /// The one that has the workers. A child of `fork` has none of them, and its caller does every task.
  pid_t process_ = ::getpid();
  // Read only by a thread that holds a task, which keeps the job from being replaced.
  const void* context_ = nullptr;
  Call call_ = nullptr;
  alignas(64) std::atomic<int64_t> unfinished_ = 0;
  alignas(64) std::atomic<uint32_t> job_number_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace taper::cpu
