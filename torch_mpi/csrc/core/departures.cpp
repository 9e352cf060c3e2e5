#include "core/departures.h"

namespace torch_mpi {
namespace {

constexpr int kNoticeTag = 0;

}  // namespace

void Departures::listen() {
  for (;;) {
    int found = 0;
    MPI_Status status;
    check(MPI_Iprobe(MPI_ANY_SOURCE, kNoticeTag, world_, &found, &status));
    if (!found) {
      return;
    }
    check(MPI_Recv(nullptr, 0, MPI_BYTE, status.MPI_SOURCE, kNoticeTag, world_, MPI_STATUS_IGNORE));
    left_.emplace(status.MPI_SOURCE, Clock::now());
  }
}

std::optional<Clock::time_point> Departures::leftAt(int worldRank) const {
  const auto found = left_.find(worldRank);
  return found == left_.end() ? std::nullopt : std::optional(found->second);
}

bool Departures::everyoneIsLeaving() {
  return passed(leaving_);
}

void Departures::sendNotices() {
  int rank = 0;
  int size = 0;
  check(MPI_Comm_rank(world_, &rank));
  check(MPI_Comm_size(world_, &size));
  for (int peer = 0; peer < size; ++peer) {
    if (peer != rank && !leftAt(peer)) {
      // Synchronous, so that a finished send means a notice that was taken in.
      check(MPI_Issend(nullptr, 0, MPI_BYTE, peer, kNoticeTag, world_, &notices_.emplace_back()));
    }
  }
}

bool Departures::settled() {
  listen();
  while (!notices_.empty()) {
    int delivered = 0;
    check(MPI_Test(&notices_.back(), &delivered, MPI_STATUS_IGNORE));
    if (!delivered) {
      return false;
    }
    notices_.pop_back();
  }
  return passed(settling_);
}

bool Departures::passed(std::optional<MPI_Request>& barrier) {
  if (!barrier) {
    check(MPI_Ibarrier(world_, &barrier.emplace()));
  }
  int done = 0;
  check(MPI_Test(&*barrier, &done, MPI_STATUS_IGNORE));
  return done;
}

}  // namespace torch_mpi
