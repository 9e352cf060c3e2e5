// One call's way from the queue to its end. Subclasses say what to move; the engine drives it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/agreement.h"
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

  // `terms` are for a collective, `tag` for a message.
  Operation(std::shared_ptr<Group> group, Kind kind, const char* name, std::chrono::milliseconds timeout,
            const Terms& terms, int tag = 0)
      : group_(std::move(group)),
        kind_(kind),
        name_(name),
        timeout_(timeout),
        tag_(tag),
        agreement_(terms, group_->rank) {}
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

  // Runs once after the end, outside the lock, and must neither block nor need Python's lock.
  virtual void onEnd() {}
  // Lets go of tensors, which can take Python's lock. Runs after `onEnd`, on a thread that nothing else waits for.
  virtual void release() {}
  const Group& group() const { return *group_; }
  // Whether MPI may still touch the buffers of this failed operation. The engine then keeps it for good.
  bool buffersInUse() const { return buffersInUse_; }

 private:
  friend class Engine;

  void enqueue(CallOrder& order);
  bool advance(Clock::time_point now, Departures& departures, CallOrder& order);
  bool isNext() const;
  bool move();
  bool moveData();
  void start();
  void checkPatience(Clock::time_point now, Departures& departures);
  bool hasLeft(int peer, Clock::time_point before, const Departures& departures) const;
  void abandon();
  void fail(const std::string& cause);
  void end();

  const std::shared_ptr<Group> group_;
  const Kind kind_;
  const char* const name_;
  const std::chrono::milliseconds timeout_;
  const int tag_;

  // A message has a ticket, a collective a place.
  uint64_t ticket_ = 0;
  Place place_;
  std::optional<Clock::time_point> nextSince_;
  CallOrder::Hold hold_ = CallOrder::Hold::None;
  bool started_ = false;
  bool buffersInUse_ = false;
  Agreement agreement_;
  // The schedule's lanes, and last the agreement's.
  std::array<LaneRun, kLanes + 1> runs_;
  bool sizesInDoubt_ = true;
  std::string dataError_;
  std::optional<Clock::time_point> timedFrom_;
  std::optional<Clock::time_point> lastMoved_;
  std::string error_;
  std::atomic<bool> awaited_{false};
  std::atomic<int> blockedThreads_{0};
  std::atomic<bool> ended_{false};
};

}  // namespace torch_mpi
