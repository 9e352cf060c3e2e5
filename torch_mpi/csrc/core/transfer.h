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
};

class Transfer {
 public:
  Transfer() = default;
  // Starts a send or a receive.
  Transfer(const Channel& channel, Action::Kind kind, int peer, Span span);

  // Not to be asked again once it is true.
  bool hasEnded();
  // Gives it up. Returns whether MPI may still touch the buffer.
  bool abandon();

  // Once a receive from any rank has ended, this is the sender.
  int peer() const { return peer_; }

 private:
  [[noreturn]] void sizesDiffer(const std::string& sent) const;

  MPI_Request request_ = MPI_REQUEST_NULL;
  bool receives_ = false;
  bool exactSize_ = false;
  int peer_ = kAnyPeer;
  size_t bytes_ = 0;
};

}  // namespace torch_mpi
