// Streams and memory of a device, through PyTorch's generic interfaces, so that the build needs no CUDA toolkit.
#pragma once

#include <ATen/ATen.h>

#include <optional>

#include "core/schedule.h"

namespace torch_mpi {

inline Span spanOf(const at::Tensor& plain) {
  return {static_cast<std::byte*>(plain.data_ptr()), plain.nbytes()};
}
at::Tensor viewOf(Span span, at::ScalarType dtype, at::Device device);

c10::Stream currentStream(at::Device device);
// Where all our work on the device runs. The allocator keeps memory for each stream, so there is only one.
c10::Stream sideStream(at::Device device);

// Our own threads start on device 0, and CUDA makes a context there as soon as a guard returns to it. This moves
// such a thread to the device for good, and leaves the user's threads alone.
void settleOwnThreadOn(at::Device device);

void noteCudaStarted();
// The named GPU or else the current one, if this process already uses it.
std::optional<at::Device> gpuInUse(const std::vector<int64_t>& named);

}  // namespace torch_mpi
