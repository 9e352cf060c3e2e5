#include "backend/buffers.h"

#include <cstring>

namespace torch_mpi {
namespace {

// Small enough to be reduced and sent on while still in the cache, large enough to hide a message's fixed cost.
constexpr size_t kHostSegment = 1 << 20;
// On a device every segment costs a kernel launch and a synchronisation.
constexpr size_t kDeviceSegment = 4 << 20;

}  // namespace

Buffers::Buffers(Route route, at::Device device, std::shared_ptr<ScratchSlots> hostScratch)
    : route_(route), device_(device), scratch_(onDevice() ? std::make_shared<ScratchSlots>() : std::move(hostScratch)) {
  if (route == Route::Staged) {
    pinned_.emplace(device);
  }
}

bool Buffers::claim(const at::Tensor& tensor, bool writes, Span inPlace) {
  if (route_ == Route::Copied || !tensor.is_contiguous() || tensor.is_conj() || tensor.is_neg()) {
    return false;
  }
  const Span span = spanOf(tensor);
  const auto clashes = std::count_if(uses_.begin(), uses_.end(),
                                     [&](const Use& use) { return (writes || use.writes) && use.span.overlaps(span); });
  const bool isInPlace = span.data == inPlace.data && span.bytes == inPlace.bytes;
  if (clashes > (isInPlace ? 1 : 0)) {
    return false;
  }
  uses_.push_back({span, writes});
  return true;
}

at::Tensor Buffers::allocate(at::IntArrayRef sizes, at::ScalarType dtype) {
  return held_.emplace_back(at::empty(sizes, at::dtype(dtype).device(onDevice() ? device_ : at::kCPU)));
}

at::Tensor Buffers::input(const at::Tensor& tensor, Span inPlace) {
  return claim(tensor, /*writes=*/false, inPlace) ? tensor : privateInput(tensor);
}

at::Tensor Buffers::privateInput(const at::Tensor& tensor) {
  return allocate(tensor.sizes(), tensor.scalar_type()).copy_(tensor);
}

at::Tensor Buffers::output(const at::Tensor& tensor, Span inPlace) {
  if (claim(tensor, /*writes=*/true, inPlace)) {
    return tensor;
  }
  return outputs_.emplace_back(tensor, allocate(tensor.sizes(), tensor.scalar_type())).second;
}

at::Tensor Buffers::inOut(const at::Tensor& tensor) {
  return claim(tensor, /*writes=*/true) ? tensor : outputs_.emplace_back(tensor, privateInput(tensor)).second;
}

at::Tensor Buffers::inOutJoined(const std::vector<at::Tensor>& tensors) {
  int64_t offset = 0;
  for (const at::Tensor& tensor : tensors) {
    offset += tensor.numel();
  }
  const at::Tensor joined = allocate({offset}, tensors.front().scalar_type());
  offset = 0;
  for (const at::Tensor& tensor : tensors) {
    outputs_.emplace_back(tensor, joined.narrow(0, offset, tensor.numel()).view(tensor.sizes()).copy_(tensor));
    offset += tensor.numel();
  }
  return joined;
}

void Buffers::storeOutputs() {
  for (const auto& [tensor, result] : outputs_) {
    tensor.copy_(result);
  }
  synchronize();
}

void Buffers::release() {
  scratch_.reset();
  pinned_.reset();
  held_.clear();
  outputs_.clear();
}

void Buffers::synchronize() const {
  if (route_ != Route::Host) {
    currentStream(device_).synchronize();
  }
}

Span Buffers::scratch(size_t slot, size_t bytes) {
  if (scratch_->size() <= slot) {
    scratch_->resize(slot + 1);
  }
  at::Tensor& memory = (*scratch_)[slot];
  if (!memory.defined() || memory.nbytes() < bytes) {
    held_.push_back(memory);  // earlier steps of this schedule may use it
    memory = at::empty({static_cast<int64_t>(bytes)}, at::dtype(at::kByte).device(onDevice() ? device_ : at::kCPU));
  }
  return spanOf(memory).slice(0, bytes);
}

void Buffers::copy(Span to, std::byte* from) {
  if (onDevice()) {
    view(to, at::kByte).copy_(view({from, to.bytes}, at::kByte));
    synchronize();
  } else {
    std::memmove(to.data, from, to.bytes);
  }
}

size_t Buffers::segmentBytes() const {
  return route_ == Route::Host ? kHostSegment : kDeviceSegment;
}

}  // namespace torch_mpi
