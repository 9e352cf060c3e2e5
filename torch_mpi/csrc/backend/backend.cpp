// Submitting calls, batches of them, and point-to-point messages.
#include "backend/backend.h"

#include <cstdio>
#include <cstring>

#include "backend/checks.h"

namespace torch_mpi {

using c10d::OpType;

Terms termsFor(const Tensors& sameOnAllRanks, int root, const char* reduction) {
  Terms terms;
  terms.root = root;
  Terms::write(terms.reduction, reduction);
  for (const at::Tensor& tensor : sameOnAllRanks) {
    terms.elements = std::max<int64_t>(terms.elements, 0) + tensor.numel();
    terms.addToLayout(tensor.numel());
    terms.addToLayout(static_cast<uint64_t>(tensor.scalar_type()));
  }
  return terms;
}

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

void completeTerms(Call& call, const Tensors& tensors, Route route) {
  Terms::write(call.terms.operation, std::string_view(call.name).substr(std::strlen("mpi:")));
  if (!tensors.empty()) {
    Terms::write(call.terms.dtype, c10::toString(tensors.front().scalar_type()));
    Terms::write(call.terms.route, route == Route::Host ? "" : route == Route::Direct ? "direct" : "staged");
  }
}

void mentionStaging() {
  static std::atomic<bool> said{false};
  if (!said.exchange(true)) {
    std::fputs(
        "torch_mpi: CUDA tensors are copied through host memory, since MPI is not CUDA-aware or TORCH_MPI_CUDA is "
        "staged. init_process_group(\"cpu:mpi,cuda:nccl\") is faster.\n",
        stderr);
  }
}

}  // namespace

WorkPtr Backend::submit(Call call, const Tensors& inputs, std::optional<at::Device> named) {
  const at::Device device = named ? *named : checks::denseOnOneDevice(call.results, inputs);
  const Tensors& tensors = inputs.empty() ? call.results : inputs;
  Route route = device.is_cpu() ? routes_.cpu : routes_.cuda;
  completeTerms(call, tensors, route);
  if (route == Route::Staged && !tensors.empty() && rank_ == 0) {
    mentionStaging();
  }
  const bool deviceMessage = route != Route::Host && call.kind == Operation::Kind::Message;
  if (deviceMessage && route == Route::Staged) {
    route = Route::Copied;
  }
  auto work =
      launch(engine_, c10::make_intrusive<Work>(engine_, group_, std::move(call), inputs, route, device, hostScratch_));
  if (deviceMessage) {
    engine_.hurry();  // somebody has to notice when the stream has got there
  }
  if (const std::lock_guard held(batchMutex_); batch_) {
    batch_->push_back(work);
  }
  return work;
}

WorkPtr Backend::after(std::vector<c10::intrusive_ptr<Work>> parts, Tensors results, at::Device device) {
  Call call{OpType::COALESCED, "mpi:coalesced", Operation::Kind::Marker, kNoTimeout, std::move(results), nullptr};
  call.plan = [](Schedule&, Buffers&) {};
  call.parts = std::move(parts);
  return launch(engine_,
                c10::make_intrusive<Work>(engine_, group_, std::move(call), Tensors{}, Route::Host, device, nullptr));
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
  checks::rank(peer, size_);
  auto plan = [tensor = bound(checks::single(tensors)), peer](Schedule& s, Buffers& buffers) {
    s.lanes[0].send(peer, spanOf(buffers.input(tensor)));
  };
  return submit({OpType::SEND, "mpi:send", Operation::Kind::Message, timeout_, {}, plan, {}, checkedTag(tag)}, tensors);
}

WorkPtr Backend::recv(Tensors& tensors, int peer, int tag) {
  return receive(OpType::RECV, "mpi:recv", tensors, checks::rank(peer, size_), tag);
}

WorkPtr Backend::recvAnysource(Tensors& tensors, int tag) {
  return receive(OpType::RECVANYSOURCE, "mpi:recvAnySource", tensors, kAnyPeer, tag);
}

WorkPtr Backend::receive(OpType type, const char* name, const Tensors& tensors, int peer, int tag) {
  auto plan = [tensor = bound(checks::single(tensors)), peer](Schedule& s, Buffers& buffers) {
    // Not `output`: a shorter message leaves the rest of the tensor as it was.
    s.lanes[0].receive(peer, spanOf(buffers.inOut(tensor)));
  };
  return submit({type, name, Operation::Kind::Message, timeout_, tensors, plan, {}, checkedTag(tag)}, {});
}

}  // namespace torch_mpi
