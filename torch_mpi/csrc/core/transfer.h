// One nonblocking MPI message.
#pragma once

#include "core/group.h"
#include "core/schedule.h"

namespace torch_mpi {

// What the messages of one lane have in common.
struct Channel {
  const Group* group = nullptr;
  int tag = 0;
  // Whether a message shorter than its buffer is an error.
  bool exactSizes = false;
  // While this is true, a receive looks at its message's size first. MPI may not be left to find one too long:
  // Open MPI writes past the buffer before it says so, and old releases of MPICH abort.
  const bool* sizesInDoubt = nullptr;
};

class Transfer {
 public:
  Transfer() = default;
  Transfer(const Channel& channel, Action::Kind kind, int peer, Span span)
      : channel_(channel), receives_(kind == Action::Kind::Receive), peer_(peer), span_(span) {}

  // Returns whether it is under way. A receive may have to wait for its message; later ones must then wait too.
  bool start();
  // To be asked once it has started, and not again once it is true.
  bool hasEnded();
  // Gives it up. Returns whether MPI may still touch the buffer.
  bool abandon();

  // Once a receive from any rank has ended, this is the sender.
  int peer() const { return peer_; }

 private:
  [[noreturn]] void sizesDiffer(const std::string& sent) const;

  Channel channel_;
  bool receives_ = false;
  int peer_ = kAnyPeer;
  Span span_;
  bool started_ = false;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace torch_mpi
