// Threads that complete futures. A future's callbacks are the user's code: they may start another collective and
// wait for it, so they can run neither on the thread that drives MPI nor on a pool of fixed size.
#pragma once

#include <chrono>
#include <functional>

namespace torch_mpi {

// True on these threads and on the engine's, false on the user's.
inline thread_local bool isOwnThread = false;

}  // namespace torch_mpi

namespace torch_mpi::courier {

void deliver(std::function<void()> job);
void waitUntilIdle(std::chrono::milliseconds limit);

}  // namespace torch_mpi::courier
