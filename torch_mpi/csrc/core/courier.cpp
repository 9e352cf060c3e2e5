#include "core/courier.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace torch_mpi::courier {
namespace {

using namespace std::chrono_literals;

constexpr auto kRetireAfter = 60s;

struct Pool {
  std::mutex mutex;
  std::condition_variable hasJob;
  std::condition_variable isIdle;
  std::deque<std::function<void()>> jobs;
  int available = 0;
  int busy = 0;

  void ensureAvailable() {
    if (available == 0 && !jobs.empty()) {
      std::thread([this] { serve(); }).detach();
      ++available;
    }
  }

  void serve() {
    isOwnThread = true;
    std::unique_lock held(mutex);
    while (hasJob.wait_for(held, kRetireAfter, [this] { return !jobs.empty(); })) {
      std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      --available;
      ++busy;
      ensureAvailable();
      held.unlock();
      job();
      job = nullptr;
      held.lock();
      ++available;
      --busy;
      isIdle.notify_all();
    }
    --available;
  }
};

// Never destroyed: its threads outlive static destructors.
Pool& pool = *new Pool;

}  // namespace

void deliver(std::function<void()> job) {
  {
    const std::lock_guard held(pool.mutex);
    pool.jobs.push_back(std::move(job));
    pool.ensureAvailable();
  }
  pool.hasJob.notify_one();
}

void waitUntilIdle(std::chrono::milliseconds limit) {
  std::unique_lock held(pool.mutex);
  pool.isIdle.wait_for(held, limit, [] { return pool.busy == 0 && pool.jobs.empty(); });
}

}  // namespace torch_mpi::courier
