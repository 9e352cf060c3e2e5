// Turns an operation's tensors into plain memory that MPI can use, and back.
#pragma once

#include <ATen/ATen.h>

#include "core/schedule.h"

namespace torch_mpi {

// Where MPI finds an operation's data.
enum class Route {
  Host,
  // A device's tensors, copied through host memory.
  Staged,
  // A device's tensors, handed as they are to an MPI that can reach them.
  Direct,
};

using ScratchSlots = std::vector<at::Tensor>;

inline Span spanOf(const at::Tensor& plain) {
  return {static_cast<std::byte*>(plain.data_ptr()), plain.nbytes()};
}

void synchronizeCurrentStream(at::Device device);

// The tensors returned are contiguous: the argument itself where it can be used as it is, else a copy. On a
// device, everything runs on the current stream, which has to be synchronised before MPI is given the memory.
class Buffers final : public Memory {
 public:
  // `hostScratch` is kept between a group's collectives, which never run at the same time.
  Buffers(Route route, at::Device device, std::shared_ptr<ScratchSlots> hostScratch);

  at::Tensor input(const at::Tensor& tensor);
  // An input that may be changed without changing `tensor`.
  at::Tensor privateInput(const at::Tensor& tensor);
  at::Tensor output(const at::Tensor& tensor);
  at::Tensor inOut(const at::Tensor& tensor);
  // Many tensors of one dtype, end to end.
  at::Tensor inOutJoined(const std::vector<at::Tensor>& tensors);

  void storeOutputs();
  void release();
  void synchronize() const;

  bool onDevice() const { return route_ == Route::Direct; }
  // Device memory as a tensor.
  at::Tensor view(Span span, at::ScalarType dtype) const;

  Span scratch(size_t slot, size_t bytes) override;
  void copy(Span to, std::byte* from) override;
  size_t segmentBytes() const override;

 private:
  bool usableAsItIs(const at::Tensor& tensor) const;
  at::Tensor allocate(at::IntArrayRef sizes, at::ScalarType dtype);

  const Route route_;
  const at::Device device_;
  std::shared_ptr<ScratchSlots> scratch_;
  std::vector<at::Tensor> held_;
  // The user's tensor, and the copy that holds its result.
  std::vector<std::pair<at::Tensor, at::Tensor>> outputs_;
};

}  // namespace torch_mpi
