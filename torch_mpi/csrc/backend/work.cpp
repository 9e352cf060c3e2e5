#include "backend/work.h"

#include <c10/core/StreamGuard.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include "core/courier.h"

namespace torch_mpi {
namespace {

// Our copies must not depend on the modes of the thread that happens to drive them (autograd, inference, Python
// dispatch), and must not call Python under the engine's lock.
c10::impl::ForceDispatchKeyGuard plainDispatch() {
  const c10::DispatchKeySet excluded = c10::default_excluded_set | c10::autograd_dispatch_keyset_with_ADInplaceOrView;
  return c10::impl::ForceDispatchKeyGuard(c10::default_included_set, excluded | c10::python_ks);
}

thread_local int64_t futureSource = 0;

// The names that PyTorch's own backends give the profiler, where ours for error messages differ.
const char* profilerTitle(const Call& call) {
  switch (call.type) {
    case c10d::OpType::ALLREDUCE_COALESCED:
      return "mpi:all_reduce";
    case c10d::OpType::ALLGATHER_COALESCED:
      return "mpi:all_gather";
    case c10d::OpType::_ALLGATHER_BASE:
      return "mpi:_allgather_base";
    case c10d::OpType::_REDUCE_SCATTER_BASE:
      return "mpi:_reduce_scatter_base";
    case c10d::OpType::ALLTOALL_BASE:
      return "mpi:all_to_all";
    default:
      return call.name;
  }
}

}  // namespace

at::Tensor bound(const at::Tensor& tensor) {
  const auto dispatch = plainDispatch();
  return tensor.defined() ? tensor.tensor_data() : tensor;
}

Tensors bound(const Tensors& tensors) {
  Tensors result;
  result.reserve(tensors.size());
  for (const at::Tensor& tensor : tensors) {
    result.push_back(bound(tensor));
  }
  return result;
}

int64_t takeFutureSource() {
  return std::exchange(futureSource, 0);
}

Work::Work(Engine& engine, const std::shared_ptr<Group>& group, Call call, const Tensors& inputs, Route route,
           at::Device device, std::shared_ptr<ScratchSlots> hostScratch)
    : c10d::Work(group->rank, call.type, profilerTitle(call), inputs.empty() ? call.results : inputs),
      Operation(group, call.kind, call.name, call.timeout, call.terms, call.tag),
      engine_(engine),
      call_(std::move(call)),
      device_(device),
      buffers_(route, device, std::move(hostScratch)) {
  if (route != Route::Host) {
    inputsWritten_.emplace(device.type()).record(currentStream(device));
    stream_ = sideStream(device);
  }
}

bool Work::wait(std::chrono::milliseconds timeout) {
  awaitWithParts();
  const auto now = Clock::now();
  const bool limited = timeout > kNoTimeout && timeout < std::chrono::duration<double>(Clock::time_point::max() - now);
  const bool ended = engine_.wait(*this, limited ? now + timeout : Clock::time_point::max());
  TORCH_CHECK_WITH(DistBackendError, ended, name(), ": timed out after ", timeout.count(),
                   " ms in wait(); the operation is still open");
  c10d::Work::wait(kNoTimeout);
  release();
  return true;
}

bool Work::isCompleted() {
  const bool completed = c10d::Work::isCompleted();
  if (!completed) {
    engine_.hurry();
  }
  return completed;
}

int Work::sourceRank() const {
  TORCH_CHECK(ended() && error().empty(), "The source rank is known only after a receive has completed");
  return source();
}

c10::intrusive_ptr<c10::ivalue::Future> Work::getFuture() {
  // A message may stay open for as long as it likes, so no collective waits for its callbacks.
  futureSource = call_.kind == Kind::Collective ? group().id : 0;
  std::unique_lock held(mutex_);
  if (future_) {
    return future_;
  }
  const auto future = c10::make_intrusive<c10::ivalue::Future>(
      c10::ListType::ofTensors(), device_.is_cpu() ? std::vector<at::Device>{} : std::vector{device_});
  future_ = future;
  const bool completed = completed_;
  held.unlock();
  if (completed) {
    complete(*future);
  } else {
    awaitWithParts();
    engine_.hurry();
  }
  return future;
}

void Work::awaitWithParts() {
  markAwaited();
  for (const auto& part : call_.parts) {
    part->markAwaited();
  }
}

void Work::inContext(const std::function<void()>& body) {
  const auto dispatch = plainDispatch();
  if (stream_) {
    settleOwnThreadOn(device_);
  }
  const c10::OptionalStreamGuard stream(stream_);
  if (stream_ && buffers_.onDevice() && !buffers_.staging()) {
    stream_->query();  // makes the device's context current on this thread, which MPI relies on
  }
  body();
}

bool Work::ready() {
  return (!inputsWritten_ || inputsWritten_->query()) &&
         std::all_of(call_.parts.begin(), call_.parts.end(), [](const auto& part) { return part->ended(); });
}

void Work::plan(Schedule& schedule) {
  for (const auto& part : call_.parts) {
    if (!part->error().empty()) {
      throw std::runtime_error(part->error());
    }
  }
  call_.plan(schedule, buffers_);
  buffers_.synchronize();
}

void Work::storeResults() {
  buffers_.storeOutputs();
}

void Work::onEnd() {
  std::exception_ptr failure;
  if (!error().empty()) {
    failure = std::make_exception_ptr(C10_BUILD_ERROR(DistBackendError, error()));
  }
  // What c10d::Work::finish does, but `getFuture` has to see either an open call or one whose future is ours.
  std::unique_lock held(mutex_);
  completed_ = true;
  exception_ = failure;
  if (recordFunctionEndCallback_) {
    recordFunctionEndCallback_();
  }
  const auto future = future_;
  held.unlock();
  cv_.notify_all();
  if (future) {
    courier::deliver([self = c10::intrusive_ptr<Work>::reclaim_copy(this), future] { self->complete(*future); });
  }
}

void Work::release() {
  if (buffersInUse() || released_.exchange(true)) {
    return;
  }
  if (stream_) {
    settleOwnThreadOn(device_);
  }
  buffers_.release();
  inputsWritten_.reset();
  call_.plan = nullptr;
  recordFunctionEndCallback_ = nullptr;
}

void Work::complete(c10::ivalue::Future& future) {
  if (stream_) {
    settleOwnThreadOn(device_);
  }
  // Callbacks run on the device that is current now, after the work of the stream that is current now.
  const c10::OptionalStreamGuard stream(stream_);
  if (const std::exception_ptr failure = exception()) {
    future.setError(failure);
  } else {
    future.markCompleted(c10::IValue(call_.results));
  }
}

}  // namespace torch_mpi
