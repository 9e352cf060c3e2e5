// Submitting calls, batches of them, and point-to-point messages.
#include "backend/backend.h"

#include "backend/checks.h"

namespace torch_mpi {

using c10d::OpType;

std::vector<Span> equalParts(Span whole, int count) {
  const size_t bytes = whole.bytes / count;
  std::vector<Span> parts;
  for (int index = 0; index < count; ++index) {
    parts.push_back(whole.slice(index * bytes, bytes));
  }
  return parts;
}

Backend::Backend(Engine& engine, std::shared_ptr<Group> group, std::chrono::milliseconds timeout, Routes routes)
    : c10d::Backend(group->rank, group->size()),
      engine_(engine),
      group_(std::move(group)),
      timeout_(timeout),
      routes_(routes) {
  init();
}

namespace {

c10::intrusive_ptr<Work> launch(Engine& engine, c10::intrusive_ptr<Work> work) {
  engine.submit({work.get(), [owner = work](Operation*) mutable { owner.reset(); }});
  return work;
}

}  // namespace

WorkPtr Backend::submit(Call call, const Tensors& inputs) {
  const at::Device device = checks::denseOnOneDevice(call.results, inputs);
  const Route route = device.is_cpu() ? routes_.cpu : routes_.cuda;
  auto work = launch(engine_, c10::make_intrusive<Work>(engine_, group_, std::move(call), route, device, hostScratch_));
  if (const std::lock_guard held(batchMutex_); batch_) {
    batch_->push_back(work);
  }
  return work;
}

WorkPtr Backend::after(std::vector<c10::intrusive_ptr<Work>> parts, Tensors results, at::Device device) {
  Call call{OpType::COALESCED,          "mpi:coalesced", Operation::Kind::Marker, kNoTimeout, std::move(results),
            [](Schedule&, Buffers&) {}, /*tag=*/0,       std::move(parts)};
  return launch(engine_, c10::make_intrusive<Work>(engine_, group_, std::move(call), Route::Host, device, nullptr));
}

// Calls in a batch start at once, as they always do: nonblocking messages need no grouping to avoid a deadlock.
void Backend::startCoalescing() {
  const std::lock_guard held(batchMutex_);
  batch_.emplace();
}

WorkPtr Backend::endCoalescing() {
  std::unique_lock held(batchMutex_);
  auto parts = std::exchange(batch_, std::nullopt);
  held.unlock();
  TORCH_CHECK(parts, "No batch of calls was started");
  return after(std::move(*parts), {}, at::kCPU);
}

int Backend::checkedTag(int tag) const {
  TORCH_CHECK_VALUE(0 <= tag && tag < group_->firstReservedTag, "With this MPI a tag must lie between 0 and ",
                    group_->firstReservedTag - 1, ", got ", tag);
  return tag;
}

WorkPtr Backend::send(Tensors& tensors, int peer, int tag) {
  auto plan = [tensor = checks::single(tensors), peer = checks::rank(peer, size_)](Schedule& s, Buffers& buffers) {
    s.lanes[0].send(peer, spanOf(buffers.input(tensor)));
  };
  return submit({OpType::SEND, "mpi:send", Operation::Kind::Message, timeout_, {}, plan, checkedTag(tag)}, tensors);
}

WorkPtr Backend::recv(Tensors& tensors, int peer, int tag) {
  return receive(OpType::RECV, "mpi:recv", tensors, checks::rank(peer, size_), tag);
}

WorkPtr Backend::recvAnysource(Tensors& tensors, int tag) {
  return receive(OpType::RECVANYSOURCE, "mpi:recvAnySource", tensors, kAnyPeer, tag);
}

WorkPtr Backend::receive(OpType type, const char* name, const Tensors& tensors, int peer, int tag) {
  auto plan = [tensor = checks::single(tensors), peer](Schedule& s, Buffers& buffers) {
    // Not `output`: a shorter message leaves the rest of the tensor as it was.
    s.lanes[0].receive(peer, spanOf(buffers.inOut(tensor)));
  };
  return submit({type, name, Operation::Kind::Message, timeout_, tensors, plan, checkedTag(tag)}, {});
}

}  // namespace torch_mpi
