#include "core/relay.h"

namespace torch_mpi {

void Relay::add(int peer, Span onDevice) {
  // The last piece is never a full one, so that ranks whose sizes differ by whole pieces find out.
  for (size_t offset = 0; offset <= onDevice.bytes; offset += Staging::kSlotBytes) {
    pieces_.push_back({peer, onDevice.slice(offset, Staging::kSlotBytes)});
  }
}

bool Relay::advance() {
  const size_t before = begun_ + halfway_ + ended_;
  while (ended_ < halfway_ && stepHasEnded(ended_, /*copying=*/!sends())) {
    ++ended_;
  }
  while (begun_ < pieces_.size() && begun_ < ended_ + kSlots && startStep(begun_, /*copying=*/sends())) {
    ++begun_;
  }
  while (halfway_ < begun_ && stepHasEnded(halfway_, /*copying=*/sends())) {
    startStep(halfway_++, /*copying=*/!sends());
  }
  return begun_ + halfway_ + ended_ != before;
}

bool Relay::abandon() {
  const bool inUse = ended_ < begun_;
  for (; ended_ < pieces_.size(); ++ended_) {
    pieces_[ended_].transfer.abandon();
  }
  begun_ = halfway_ = ended_;
  return inUse;
}

bool Relay::startStep(size_t index, bool copying) {
  Piece& piece = pieces_[index];
  if (!copying) {
    piece.transfer = Transfer(channel_, kind_, piece.peer, staging_.slot(slotOf(index)).slice(0, piece.onDevice.bytes));
    return piece.transfer.start();
  }
  if (piece.onDevice.bytes > 0) {
    staging_.startCopy(slotOf(index), piece.onDevice, /*toHost=*/sends());
  }
  return true;
}

bool Relay::stepHasEnded(size_t index, bool copying) {
  Piece& piece = pieces_[index];
  return copying ? piece.onDevice.bytes == 0 || staging_.copyHasEnded(slotOf(index)) : piece.transfer.hasEnded();
}

}  // namespace torch_mpi
