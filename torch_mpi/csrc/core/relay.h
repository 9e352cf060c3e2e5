// Sends or receives device memory that MPI cannot reach, in pieces, through a ring of host buffers.
//
// A piece has two steps: a copy and then a send, or a receive and then a copy. Neither blocks, so one piece is being
// copied while another travels. Each lane has a ring for each direction; if they shared one, receives could take all
// of it on every rank, and nothing would be sent.
#pragma once

#include <optional>

#include "core/transfer.h"

namespace torch_mpi {

class Relay {
 public:
  static constexpr size_t kSlots = 4;

  // Uses kSlots of the staging's buffers, from `firstSlot` on.
  Relay(const Channel& channel, Action::Kind kind, Staging& staging, size_t firstSlot)
      : channel_(channel), kind_(kind), staging_(staging), firstSlot_(firstSlot) {}

  void add(int peer, Span onDevice);
  // Returns whether anything happened.
  bool advance();
  bool idle() const { return ended_ == pieces_.size(); }
  std::optional<int> awaitedPeer() const { return idle() ? std::nullopt : std::optional(pieces_[ended_].peer); }
  // Returns whether MPI or the device may still touch the memory.
  bool abandon();

 private:
  struct Piece {
    int peer;
    Span onDevice;
    Transfer transfer{};
  };

  bool sends() const { return kind_ == Action::Kind::Send; }
  size_t slotOf(size_t index) const { return firstSlot_ + index % kSlots; }
  // Returns whether it could.
  bool startStep(size_t index, bool copying);
  bool stepHasEnded(size_t index, bool copying);

  const Channel channel_;
  const Action::Kind kind_;
  Staging& staging_;
  const size_t firstSlot_;
  std::vector<Piece> pieces_;
  // How many pieces have begun their first step, have begun their second, and have ended.
  size_t begun_ = 0;
  size_t halfway_ = 0;
  size_t ended_ = 0;
};

}  // namespace torch_mpi
