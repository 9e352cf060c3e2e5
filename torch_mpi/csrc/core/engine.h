// Drives every open operation of the process.
//
// A thread that waits for an operation does the driving itself, so a synchronous call never changes threads.
// A background thread takes over while nobody waits. One lock covers the operations and every call into MPI;
// whoever holds it must never need Python's lock.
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

  void failGroup(const Group& group, const std::string& cause);
  // Gives open operations until `until`, then ends them. Threads blocked in one are left blocked, because
  // returning into an interpreter that is shutting down aborts the process.
  void drain(Clock::time_point until);
  // Gives open operations until `until`, fails the rest, and accepts no more.
  void close(Clock::time_point until);

  // For calls into MPI from outside an operation.
  std::unique_lock<std::mutex> lock();
  // These two need the lock.
  bool closed() const { return closed_; }
  Departures& departures() { return departures_; }

 private:
  using Operations = std::vector<std::shared_ptr<Operation>>;

  bool turn();
  void retire(std::unique_lock<std::mutex> held);
  template <typename Done>
  bool driveUntil(Done done, Clock::time_point until);
  void runInBackground();
  void doze(Clock::duration length);
  void park();

  std::mutex mutex_;
  Operations open_;
  Operations kept_;
  Departures departures_;
  bool closed_ = false;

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
