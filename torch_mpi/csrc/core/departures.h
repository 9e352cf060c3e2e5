// How ranks learn that another has reached its end, so that nobody waits for it in vain.
//
// A leaving rank enters a barrier. If the others do not follow soon, it sends each of them a notice.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/mpi_call.h"

namespace torch_mpi {

// Not thread-safe: used under the engine's lock.
class Departures {
 public:
  explicit Departures(MPI_Comm world) : world_(world) {}

  // Takes in the notices that have come.
  void listen();
  std::optional<Clock::time_point> leftAt(int worldRank) const;

  // Enters the barrier on the first call.
  bool everyoneIsLeaving();
  void sendNotices();
  // Once everyone is leaving: whether no notice is still under way anywhere.
  bool settled();

 private:
  bool passed(std::optional<MPI_Request>& barrier);

  MPI_Comm world_;
  std::unordered_map<int, Clock::time_point> left_;
  std::vector<MPI_Request> notices_;
  std::optional<MPI_Request> leaving_;
  std::optional<MPI_Request> settling_;
};

}  // namespace torch_mpi
