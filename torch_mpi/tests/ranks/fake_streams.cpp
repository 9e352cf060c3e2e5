// A stand-in for a GPU's streams and events, put in the place of the CPU's. It runs nothing: a test says when the
// "kernels" before an event have finished, and reads which streams were synchronised.
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <atomic>
#include <utility>

extern "C" {
std::atomic<int> kernels_finished{1};
std::atomic<int> events_on_callers_stream{0};
std::atomic<int> syncs_of_callers_stream{0};
std::atomic<int> syncs_of_side_stream{0};
}

namespace {

using c10::Device;
using c10::Stream;

constexpr c10::StreamId kSideStream = 7;
thread_local c10::StreamId current = 0;

struct FakeStreams final : c10::impl::DeviceGuardImplInterface {
  static Stream stream(c10::StreamId id) { return Stream(Stream::UNSAFE, Device(c10::kCPU), id); }

  c10::DeviceType type() const override { return c10::kCPU; }
  Device exchangeDevice(Device) const override { return c10::kCPU; }
  Device getDevice() const override { return c10::kCPU; }
  void setDevice(Device) const override {}
  void uncheckedSetDevice(Device) const noexcept override {}
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }

  Stream getStream(Device) const noexcept override { return stream(current); }
  Stream getStreamFromGlobalPool(Device, bool) const override { return stream(kSideStream); }
  Stream exchangeStream(Stream next) const noexcept override { return stream(std::exchange(current, next.id())); }
  bool queryStream(const Stream&) const override { return true; }
  void synchronizeStream(const Stream& which) const override {
    ++(which.id() == kSideStream ? syncs_of_side_stream : syncs_of_callers_stream);
  }

  void record(void**, const Stream& on, c10::DeviceIndex, c10::EventFlag) const override {
    events_on_callers_stream += on.id() != kSideStream;
  }
  bool queryEvent(void*) const override { return kernels_finished; }
};

}  // namespace

extern "C" void swap_streams() {
  static const c10::impl::DeviceGuardImplInterface* other = new FakeStreams;
  other = c10::impl::device_guard_impl_registry[static_cast<size_t>(c10::kCPU)].exchange(other);
}
