// The host buffers of a staged collective. Their number and size are fixed, and PyTorch's allocator keeps them for
// the next one, so pinned memory does not grow with the tensors.
#pragma once

#include <ATen/ATen.h>
#include <c10/core/Event.h>

#include <map>

#include "backend/device.h"
#include "core/schedule.h"

namespace torch_mpi {

class PinnedSlots final : public Staging {
 public:
  explicit PinnedSlots(at::Device device) : device_(device) {}

  Span slot(size_t index) override { return spanOf(take(index).memory); }

  void startCopy(size_t index, Span onDevice, bool toHost) override {
    Slot& slot = take(index);
    const at::Tensor here = slot.memory.narrow(0, 0, static_cast<int64_t>(onDevice.bytes));
    const at::Tensor there = viewOf(onDevice, at::kByte, device_);
    (toHost ? here : there).copy_(toHost ? there : here, /*non_blocking=*/true);
    slot.copied.record(currentStream(device_));
  }

  bool copyHasEnded(size_t index) override { return take(index).copied.query(); }

 private:
  struct Slot {
    explicit Slot(at::Device device)
        : memory(at::empty({static_cast<int64_t>(kSlotBytes)}, at::dtype(at::kByte).pinned_memory(device.is_cuda()))),
          copied(device.type()) {}

    at::Tensor memory;
    c10::Event copied;
  };

  Slot& take(size_t index) { return slots_.try_emplace(index, device_).first->second; }

  const at::Device device_;
  std::map<size_t, Slot> slots_;
};

}  // namespace torch_mpi
