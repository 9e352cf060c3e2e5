// A stand-in for a GPU's streams and events, put in the place of the CPU's. It runs nothing: a test says when the
// "kernels" or "copies" before an event have finished, and reads what was asked of the streams.
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <atomic>
#include <utility>

extern "C" {
std::atomic<int> kernels_finished{1};
std::atomic<int> copies_finished{1};
std::atomic<int> events_on_side_stream{0};
std::atomic<int> streams_taken{0};
std::atomic<int> events_on_callers_stream{0};
std::atomic<int> syncs_of_callers_stream{0};
std::atomic<int> syncs_of_side_stream{0};
}

namespace {

using c10::Device;
using c10::Stream;

constexpr c10::StreamId kSideStream = 7;
thread_local c10::StreamId current = 0;
thread_local bool deviceWasSet = false;

struct FakeStreams final : c10::impl::DeviceGuardImplInterface {
  static Stream stream(c10::StreamId id) { return Stream(Stream::UNSAFE, Device(c10::kCPU), id); }

  c10::DeviceType type() const override { return c10::kCPU; }
  Device exchangeDevice(Device) const override { return c10::kCPU; }
  Device getDevice() const override { return c10::kCPU; }
  void setDevice(Device) const override { deviceWasSet = true; }
  void uncheckedSetDevice(Device) const noexcept override {}
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }

  Stream getStream(Device) const noexcept override { return stream(current); }
  Stream getStreamFromGlobalPool(Device, bool) const override {
    ++streams_taken;
    return stream(kSideStream);
  }
  Stream exchangeStream(Stream next) const noexcept override { return stream(std::exchange(current, next.id())); }
  bool queryStream(const Stream&) const override { return true; }
  void synchronizeStream(const Stream& which) const override {
    ++(which.id() == kSideStream ? syncs_of_side_stream : syncs_of_callers_stream);
  }

  // An event is the flag that it waits for.
  void record(void** event, const Stream& on, c10::DeviceIndex, c10::EventFlag) const override {
    ++(on.id() == kSideStream ? events_on_side_stream : events_on_callers_stream);
    *event = on.id() == kSideStream ? &copies_finished : &kernels_finished;
  }
  bool queryEvent(void* event) const override { return *static_cast<std::atomic<int>*>(event); }
};

}  // namespace

extern "C" bool thread_has_device_and_side_stream() {
  return deviceWasSet && current == kSideStream;
}

extern "C" void swap_streams() {
  static const c10::impl::DeviceGuardImplInterface* other = new FakeStreams;
  other = c10::impl::device_guard_impl_registry[static_cast<size_t>(c10::kCPU)].exchange(other);
}
