// Arguments are checked before anything is sent, so that a mistake on every rank leaves the group usable.
#pragma once

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>

namespace torch_mpi::checks {

template <typename T>
const T& single(const std::vector<T>& items) {
  TORCH_CHECK_VALUE(items.size() == 1, "Expected one tensor or list, got ", items.size());
  return items.front();
}

inline int rank(int64_t rank, int size) {
  TORCH_CHECK_VALUE(0 <= rank && rank < size, "Rank ", rank, " is not in this group of ", size);
  return static_cast<int>(rank);
}

inline void length(size_t found, size_t expected) {
  TORCH_CHECK_VALUE(found == expected, "Expected a list of ", expected, " entries, got ", found);
}

inline void sameDtype(const at::Tensor& a, const at::Tensor& b) {
  TORCH_CHECK_TYPE(a.dtype() == b.dtype(), "Expected tensors of one dtype, got ", a.dtype(), " and ", b.dtype());
}

inline void holds(const at::Tensor& whole, int64_t parts, const at::Tensor& part) {
  sameDtype(whole, part);
  TORCH_CHECK_VALUE(whole.numel() == parts * part.numel(), "Expected a tensor of ", parts * part.numel(),
                    " elements, got one of ", whole.numel());
}

// One tensor for each rank, of `like`'s dtype. This rank's has `like`'s size; the others may differ.
inline void oneForEachRank(const std::vector<at::Tensor>& tensors, const at::Tensor& like, int rank, int size) {
  length(tensors.size(), size);
  holds(tensors[rank], 1, like);
  for (const at::Tensor& tensor : tensors) {
    sameDtype(tensor, like);
  }
}

inline at::Device denseOnOneDevice(const std::vector<at::Tensor>& results, const std::vector<at::Tensor>& inputs) {
  const at::Device device = !results.empty() ? results[0].device() : !inputs.empty() ? inputs[0].device() : at::kCPU;
  TORCH_CHECK_VALUE(device.is_cpu() || device.is_cuda(), "Expected CPU or CUDA tensors, got one on ", device);
  for (const auto* tensors : {&results, &inputs}) {
    for (const at::Tensor& tensor : *tensors) {
      TORCH_CHECK_VALUE(tensor.layout() == at::kStrided && !tensor.is_nested() && !tensor.is_quantized(),
                        "Expected dense tensors; only all_reduce takes sparse ones");
      TORCH_CHECK_VALUE(tensor.device() == device, "Expected one device, got ", device, " and ", tensor.device());
    }
  }
  for (const at::Tensor& result : results) {
    at::assert_no_internal_overlap(result);
  }
  return device;
}

}  // namespace torch_mpi::checks
