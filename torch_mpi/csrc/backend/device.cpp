#include "backend/device.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "core/courier.h"

namespace torch_mpi {
namespace {

std::atomic<bool> cudaStarted{false};

}  // namespace

at::Tensor viewOf(Span span, at::ScalarType dtype, at::Device device) {
  const auto count = static_cast<int64_t>(span.bytes / c10::elementSize(dtype));
  return at::for_blob(span.data, {count}).options(at::dtype(dtype).device(device)).target_device(device).make_tensor();
}

c10::Stream currentStream(at::Device device) {
  return c10::impl::VirtualGuardImpl(device.type()).getStream(device);
}

c10::Stream sideStream(at::Device device) {
  static std::mutex mutex;
  static auto& streams = *new std::unordered_map<at::Device, c10::Stream>;
  const std::lock_guard held(mutex);
  if (streams.count(device) == 0) {
    const c10::impl::VirtualGuardImpl pool(device.type());
    streams.emplace(device, pool.getStreamFromGlobalPool(device, /*isHighPriority=*/true));
  }
  return streams.at(device);
}

void settleOwnThreadOn(at::Device device) {
  if (isOwnThread) {
    c10::impl::VirtualGuardImpl(device.type()).setDevice(device);
  }
}

void noteCudaStarted() {
  cudaStarted = true;
}

std::optional<at::Device> gpuInUse(const std::vector<int64_t>& named) {
  if (!cudaStarted) {
    return std::nullopt;
  }
  const at::Device device = named.empty() ? c10::impl::VirtualGuardImpl(at::kCUDA).getDevice()
                                          : at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(named.front()));
  return at::detail::getCUDAHooks().hasPrimaryContext(device.index()) ? std::optional(device) : std::nullopt;
}

}  // namespace torch_mpi
