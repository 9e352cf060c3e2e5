// Drives every open operation of the process.
//
// A thread that waits for an operation does the driving itself, so a synchronous call never changes threads.
// A background thread takes over while nobody waits. One lock covers the operations and every call into MPI;
// whoever holds it, or drives operations of others, must never need Python's lock.
#pragma once

#include <condition_variable>
#include <mutex>

#include "core/operation.h"

namespace torch_mpi {

// Never destroyed: its thread and MPI's callbacks outlive static destructors.
class Engine {
 public:
  explicit Engine(MPI_Comm world);
  ~Engine() = delete;

  // Starts the operation if it is its turn. Throws once MPI is closed.
  void submit(std::shared_ptr<Operation> operation);
  // Returns false if `until` came first; the operation then stays open.
  bool wait(Operation& operation, Clock::time_point until = Clock::time_point::max());
  // Brings the background thread in now, and not at its next tick.
  void hurry();

  // Fails the open operations of the group, and all later ones.
  void abortGroup(Group& group);
  // Gives open operations until `until`, then ends them. Threads blocked in one are left blocked, because
  // returning into an interpreter that is shutting down aborts the process.
  void drain(Clock::time_point until);
  // Gives open operations until `until`, fails the rest, and accepts no more.
  void close(Clock::time_point until);

  // For calls into MPI from outside an operation.
  std::unique_lock<std::mutex> lock();
  // These three need the lock.
  bool closed() const { return closed_; }
  Departures& departures() { return departures_; }
  CallOrder& callOrder() { return callOrder_; }

 private:
  using Operations = std::vector<std::shared_ptr<Operation>>;

  // `own` is an operation that the calling thread holds, and releases by itself.
  bool turn(const Operation* own = nullptr);
  void retire(std::unique_lock<std::mutex> held, const Operation* own = nullptr);
  void discard(std::shared_ptr<Operation> operation);
  void sweep();
  template <typename Done>
  bool driveUntil(Done done, Clock::time_point until, const Operation* own = nullptr);
  void runInBackground();
  void doze(Clock::duration length);
  void park();

  std::mutex mutex_;
  Operations open_;
  Operations kept_;
  Departures departures_;
  CallOrder callOrder_;
  bool closed_ = false;

  // Ended operations that a courier has yet to release.
  std::mutex litterMutex_;
  Operations litter_;
  bool sweeping_ = false;

  std::atomic<size_t> openCount_{0};
  std::atomic<int> retiring_{0};
  std::atomic<int> drivers_{0};
  std::atomic<int> contenders_{0};
  std::atomic<uint64_t> submissions_{0};

  std::mutex sleepMutex_;
  std::condition_variable wakeUp_;
  bool hurried_ = false;
  std::atomic<bool> parked_{false};
};

}  // namespace torch_mpi
