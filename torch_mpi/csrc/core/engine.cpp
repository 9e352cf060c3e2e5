#include "core/engine.h"

#include <pthread.h>

#include <thread>
#include <utility>

#include "core/courier.h"

namespace torch_mpi {
namespace {

using namespace std::chrono_literals;

// Waking a thread costs more than a small collective, so the background thread looks for work by itself, this
// often, and stops doing so after a quiet spell.
constexpr auto kTick = 4ms;
constexpr int kQuietTicks = 50;

// MPI moves data only while it is called. How long to keep calling when nothing happens:
// a waiting thread, before it offers its core to others and before it sleeps,
constexpr auto kWaiterSpin = 20us;
constexpr auto kWaiterYield = 50ms;
// the background thread, whose core the training may want,
constexpr auto kBackgroundSpin = 300us;
// and either of them, between two sleeps.
constexpr auto kBurst = 30us;

constexpr const char* kClosed =
    "MPI has been finalised, by MPI.Finalize() or by Horovod's shutdown on any rank. Call init_process_group before "
    "hvd.init(), or end the other library after the last use of torch.distributed";

// Tells a polling loop how long nothing has happened, and when to sleep.
class Idleness {
 public:
  Clock::duration after(bool moved) {
    now_ = Clock::now();
    if (moved) {
      since_ = now_;
    }
    return now_ - since_;
  }

  template <typename Sleep>
  void rest(Sleep sleep) {
    if (now_ - awake_ > kBurst) {
      sleep(std::clamp<Clock::duration>((now_ - since_) / 16, 20us, 1ms));
      awake_ = Clock::now();
    }
  }

  Clock::time_point now() const { return now_; }

 private:
  Clock::time_point now_ = Clock::now();
  Clock::time_point since_ = now_;
  Clock::time_point awake_ = now_;
};

class Counted {
 public:
  explicit Counted(std::atomic<int>& count) : count_(count) { ++count_; }
  Counted(const Counted&) = delete;
  ~Counted() { --count_; }

 private:
  std::atomic<int>& count_;
};

}  // namespace

Engine::Engine(MPI_Comm world) : departures_(world) {
  std::thread([this] { runInBackground(); }).detach();
}

std::unique_lock<std::mutex> Engine::lock() {
  const Counted contender(contenders_);
  return std::unique_lock(mutex_);
}

void Engine::submit(std::shared_ptr<Operation> operation) {
  auto held = lock();
  if (closed_) {
    throw std::runtime_error(kClosed);
  }
  operation->enqueue(callOrder_);
  open_.push_back(operation);
  operation->advance(Clock::now(), departures_, callOrder_);
  const bool ended = operation->ended();
  retire(std::move(held), operation.get());
  if (ended) {
    operation->release();
  }
  ++submissions_;
  if (parked_) {
    hurry();
  }
}

bool Engine::wait(Operation& operation, Clock::time_point until) {
  operation.markAwaited();
  const Counted blocked(operation.blockedThreads_);
  return driveUntil([&] { return operation.ended(); }, until, &operation);
}

void Engine::hurry() {
  {
    const std::lock_guard held(sleepMutex_);
    hurried_ = true;
  }
  wakeUp_.notify_one();
}

void Engine::abortGroup(Group& group) {
  auto held = lock();
  group.aborted = true;
  for (const auto& operation : open_) {
    if (operation->group_.get() == &group) {
      operation->fail("the group was aborted");
    }
  }
  retire(std::move(held));
}

void Engine::drain(Clock::time_point until) {
  driveUntil([&] { return openCount_ == 0; }, until);
  auto held = lock();
  Operations failed;
  for (auto& operation : open_) {
    if (operation->blockedThreads_ > 0) {
      operation->abandon();
      kept_.push_back(std::move(operation));
    } else {
      operation->fail("the process is exiting");
      failed.push_back(std::move(operation));
    }
  }
  open_ = std::move(failed);
  retire(std::move(held));
  driveUntil([&] { return retiring_ == 0; }, Clock::now() + 1s);
}

void Engine::close(Clock::time_point until) {
  driveUntil([&] { return openCount_ == 0; }, until);
  auto held = lock();
  closed_ = true;
  for (const auto& operation : open_) {
    operation->fail(kClosed);
  }
  retire(std::move(held));
}

bool Engine::turn(const Operation* own) {
  // A mutex is not fair: a polling thread would win it back every time.
  while (contenders_ > 0) {
    std::this_thread::yield();
  }
  std::unique_lock held(mutex_);
  const auto now = Clock::now();
  bool moved = false;
  for (const auto& operation : open_) {
    moved |= operation->advance(now, departures_, callOrder_);
  }
  retire(std::move(held), own);
  return moved;
}

void Engine::retire(std::unique_lock<std::mutex> held, const Operation* own) {
  if (std::none_of(open_.begin(), open_.end(), [](const auto& operation) { return operation->ended(); })) {
    openCount_ = open_.size();
    return;
  }
  const Counted retiring(retiring_);
  Operations ended;
  for (auto& operation : open_) {
    if (operation->ended()) {
      if (operation->buffersInUse_) {
        kept_.push_back(operation);
      }
      ended.push_back(std::move(operation));
    }
  }
  open_.erase(std::remove(open_.begin(), open_.end(), nullptr), open_.end());
  openCount_ = open_.size();
  held.unlock();
  for (auto& operation : ended) {
    operation->onEnd();
    if (operation.get() != own) {
      discard(std::move(operation));
    }
  }
}

// Letting go of a tensor can take Python's lock, and while this thread waited for that nothing would move.
void Engine::discard(std::shared_ptr<Operation> operation) {
  const std::lock_guard held(litterMutex_);
  litter_.push_back(std::move(operation));
  if (!std::exchange(sweeping_, true)) {
    courier::deliver([this] { sweep(); });
  }
}

void Engine::sweep() {
  for (;;) {
    std::unique_lock held(litterMutex_);
    const Operations litter = std::exchange(litter_, {});
    sweeping_ = !litter.empty();
    held.unlock();
    if (litter.empty()) {
      return;
    }
    for (const auto& operation : litter) {
      operation->release();
    }
  }
}

template <typename Done>
bool Engine::driveUntil(Done done, Clock::time_point until, const Operation* own) {
  const Counted driver(drivers_);
  Idleness idleness;
  while (!done()) {
    if (idleness.now() > until) {
      return false;
    }
    const auto idle = idleness.after(turn(own));
    if (idle > kWaiterYield) {
      idleness.rest([](Clock::duration length) { std::this_thread::sleep_for(length); });
    } else if (idle > kWaiterSpin) {
      std::this_thread::yield();
    }
  }
  return true;
}

void Engine::runInBackground() {
  pthread_setname_np(pthread_self(), "torch_mpi");
  isOwnThread = true;
  uint64_t seen = 0;
  int quietTicks = 0;
  for (;;) {
    Idleness idleness;
    while (openCount_ > 0 && drivers_ == 0) {
      if (idleness.after(turn()) > kBackgroundSpin) {
        idleness.rest([this](Clock::duration length) { doze(length); });
      }
    }
    const uint64_t submissions = submissions_;
    quietTicks = submissions == seen && openCount_ == 0 ? quietTicks + 1 : 0;
    seen = submissions;
    quietTicks < kQuietTicks ? doze(kTick) : park();
  }
}

void Engine::doze(Clock::duration length) {
  std::unique_lock held(sleepMutex_);
  wakeUp_.wait_for(held, length, [this] { return hurried_; });
  hurried_ = false;
}

void Engine::park() {
  // `submit` counts its operation and then reads the flag; here the order is the reverse, so one sees the other.
  parked_ = true;
  if (openCount_ == 0) {
    doze(1h);
  }
  parked_ = false;
}

}  // namespace torch_mpi
