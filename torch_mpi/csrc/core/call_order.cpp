#include "core/call_order.h"

#include <algorithm>

namespace torch_mpi {
namespace {

constexpr std::chrono::seconds kBriefHold{5};

// The callbacks that this thread is in, the innermost last.
thread_local std::vector<int64_t> entered;

// Whether `place` comes after `reserved` and all that lies within it.
bool follows(const Place& place, const Place& reserved) {
  const auto [mine, theirs] =
      std::mismatch(place.path.begin(), place.path.end(), reserved.path.begin(), reserved.path.end());
  return mine != place.path.end() && theirs != reserved.path.end() && *mine > *theirs;
}

}  // namespace

const CallOrder::Reservation* CallOrder::current() const {
  return reservations_.empty() || entered.empty() ? nullptr : &reservations_.at(entered.back());
}

Place CallOrder::next() {
  const Reservation* callback = current();
  Place place = callback ? callback->place : Place{{}, std::this_thread::get_id()};
  place.path.push_back(++calls_);
  return place;
}

Place CallOrder::placeIn(int64_t group) {
  if (const Reservation* callback = current()) {
    for (const int64_t source : callback->groups) {
      uses_[{source, group}] = true;
    }
  }
  return next();
}

CallOrder::Hold CallOrder::holdOn(int64_t group, const Place& place, Clock::duration waited) {
  Hold hold = Hold::None;
  if (group == 0) {  // the meeting that makes a group, which no callback can have yet
    return hold;
  }
  for (const auto& [id, reservation] : reservations_) {
    if (!follows(place, reservation.place)) {
      continue;
    }
    for (const int64_t source : reservation.groups) {
      if (source == group) {
        return Hold::Firm;
      }
      if (reservation.place.origin != place.origin) {
        continue;
      }
      if (const auto known = uses_.find({source, group}); known != uses_.end()) {
        if (known->second) {
          return Hold::Firm;
        }
      } else if (waited < kBriefHold) {
        hold = Hold::Brief;
      } else {
        uses_[{source, group}] = false;
      }
    }
  }
  return hold;
}

int64_t CallOrder::reserve(std::vector<int64_t> groups) {
  // A callback that another attaches may outlive it, and goes on holding what that one held.
  if (const Reservation* outer = current()) {
    groups.insert(groups.end(), outer->groups.begin(), outer->groups.end());
    std::sort(groups.begin(), groups.end());
    groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
  }
  const Place place = next();
  const auto id = static_cast<int64_t>(place.path.back());
  reservations_.emplace(id, Reservation{place, std::move(groups)});
  return id;
}

void CallOrder::enter(int64_t reservation) {
  entered.push_back(reservation);
}

void CallOrder::leave(int64_t reservation) {
  entered.pop_back();
  reservations_.erase(reservation);
}

}  // namespace torch_mpi
