// One call's way from the queue to its end. Subclasses say what to move; the engine drives it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/departures.h"
#include "core/lane_run.h"

namespace torch_mpi {

class Operation {
 public:
  enum class Kind {
    // Starts when the group's earlier collectives have ended; its time runs from then.
    Collective,
    // A send or receive. Its time runs only once somebody waits for it, since a receive may rightly stay open.
    Message,
    // Moves nothing, and ends when it is ready.
    Marker,
  };

  Operation(std::shared_ptr<Group> group, Kind kind, const char* name, std::chrono::milliseconds timeout, int tag = 0)
      : group_(std::move(group)), kind_(kind), name_(name), timeout_(timeout), tag_(tag) {}
  virtual ~Operation() = default;

  bool ended() const { return ended_.load(std::memory_order_acquire); }
  // These two are valid once it has ended. The error is empty after a success.
  const std::string& error() const { return error_; }
  int source() const { return runs_[0].lastSource(); }

  const char* name() const { return name_; }
  void markAwaited() { awaited_.store(true, std::memory_order_relaxed); }

 protected:
  // These run under the engine's lock, on any thread, and fail by throwing.
  virtual void inContext(const std::function<void()>& body) { body(); }
  virtual bool ready() { return true; }
  virtual Memory& memory() = 0;
  virtual void plan(Schedule& schedule) = 0;
  virtual void storeResults() {}

  // Runs once after the end, outside the lock, and must not block.
  virtual void onEnd() {}
  // Whether MPI may still touch the buffers of this failed operation. The engine then keeps it for good.
  bool buffersInUse() const { return buffersInUse_; }

 private:
  friend class Engine;

  void enqueue();
  bool advance(Clock::time_point now, Departures& departures);
  bool move();
  void start();
  void checkPatience(Clock::time_point now, Departures& departures);
  bool hasLeft(int peer, Clock::time_point before, const Departures& departures) const;
  void abandon();
  void fail(const std::string& cause);
  void end();
  Queue* queue() const;

  const std::shared_ptr<Group> group_;
  const Kind kind_;
  const char* const name_;
  const std::chrono::milliseconds timeout_;
  const int tag_;

  uint64_t ticket_ = 0;
  bool started_ = false;
  bool buffersInUse_ = false;
  std::array<LaneRun, kLanes> runs_;
  std::optional<Clock::time_point> timedFrom_;
  std::optional<Clock::time_point> lastMoved_;
  std::string error_;
  std::atomic<bool> awaited_{false};
  std::atomic<int> blockedThreads_{0};
  std::atomic<bool> ended_{false};
};

}  // namespace torch_mpi
