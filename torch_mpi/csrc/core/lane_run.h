// Carries out one lane of a schedule, without ever blocking.
#pragma once

#include <optional>
#include <vector>

#include "core/group.h"
#include "core/schedule.h"

namespace torch_mpi {

class LaneRun {
 public:
  // With `exactSizes`, a message shorter than its buffer is an error.
  void start(Lane lane, const Group& group, Memory& memory, int tag, bool exactSizes);

  // Goes on as far as the next wait. Returns whether anything happened.
  bool advance();
  bool finished() const { return next_ == actions_.size() && transfers_.empty(); }
  std::optional<int> awaitedPeer() const;
  int lastSource() const { return lastSource_; }

  // Gives up the open transfers. Returns whether MPI may still touch their buffers.
  bool abandon();

 private:
  struct Transfer {
    const Action* action;
    MPI_Request request;
  };

  bool collect();
  void perform(const Action& action);
  void post(const Action& action);

  std::vector<Action> actions_;
  size_t next_ = 0;
  std::vector<Transfer> transfers_;
  size_t collected_ = 0;
  const Group* group_ = nullptr;
  Memory* memory_ = nullptr;
  int tag_ = 0;
  bool exactSizes_ = false;
  int lastSource_ = kAnyPeer;
};

}  // namespace torch_mpi
