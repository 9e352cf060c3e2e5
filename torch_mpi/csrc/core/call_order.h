// The order of collectives, which has to be the same on every rank however the ranks' timing differs.
//
// It is the order of the program, in which a future's callback counts as if it ran at the moment it was attached.
// Attaching one reserves a place. The callback's collectives go there, and later ones do not start until it has
// returned. The caller is never blocked, so it goes on computing.
//
// That always holds within the group that the future comes from. Whether the callback will use another group is not
// known, and to wait for it in every group could deadlock ranks that use two groups in opposite orders. So another
// group waits only briefly, and never again if that runs out, until a callback has been seen to use it.
#pragma once

#include <cstdint>
#include <map>
#include <thread>
#include <vector>

#include "core/mpi_call.h"

namespace torch_mpi {

struct Place {
  // Compared as words are in a dictionary. What a callback at {5} calls gets {5, 8}, {5, 9}..., all before {6}.
  std::vector<uint64_t> path;
  // The thread whose program this is a part of.
  std::thread::id origin;
};

// Not thread-safe: used under the engine's lock.
class CallOrder {
 public:
  enum class Hold { None, Brief, Firm };

  // For a collective that this thread is calling.
  Place placeIn(int64_t group);
  // Whether a callback has to return before this collective, which has been next in its group for `waited`.
  Hold holdOn(int64_t group, const Place& place, Clock::duration waited);

  // For a callback on a future of these groups. The thread that runs it enters and leaves.
  int64_t reserve(std::vector<int64_t> groups);
  void enter(int64_t reservation);
  void leave(int64_t reservation);

 private:
  struct Reservation {
    Place place;
    std::vector<int64_t> groups;
  };

  const Reservation* current() const;
  Place next();

  uint64_t calls_ = 0;
  std::map<int64_t, Reservation> reservations_;
  // Whether callbacks from the first group use the second, where that has been found out.
  std::map<std::pair<int64_t, int64_t>, bool> uses_;
};

}  // namespace torch_mpi
