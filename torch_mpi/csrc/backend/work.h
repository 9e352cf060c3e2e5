// One call, as PyTorch sees it (c10d::Work) and as the engine does (Operation).
#pragma once

#include <c10/core/Event.h>

#include <torch/csrc/distributed/c10d/Work.hpp>

#include "backend/buffers.h"
#include "core/engine.h"

namespace torch_mpi {

using Tensors = std::vector<at::Tensor>;

// The memory, shape and strides that a tensor has now. An open call must keep to these, whatever the user then does
// to the tensor object, and can handle them without Python's lock.
at::Tensor bound(const at::Tensor& tensor);
Tensors bound(const Tensors& tensors);

// The group of the last collective that gave this thread a future, or 0. Asking forgets it.
int64_t takeFutureSource();

struct Call {
  c10d::OpType type;
  const char* name;
  Operation::Kind kind;
  std::chrono::milliseconds timeout;
  Tensors results;
  // Runs when it is the call's turn, and lives until the call has ended. It holds its tensors, `bound`.
  std::function<void(Schedule&, Buffers&)> plan;
  Terms terms{};
  int tag = 0;
  // Calls that have to end first.
  std::vector<c10::intrusive_ptr<class Work>> parts{};
};

class Work final : public c10d::Work, public Operation {
 public:
  // For a device, notes how far the current stream has got: the call starts once the stream is there.
  Work(Engine& engine, const std::shared_ptr<Group>& group, Call call, const Tensors& inputs, Route route,
       at::Device device, std::shared_ptr<ScratchSlots> hostScratch);

  // Blocks the host. Afterwards the results are complete for every stream.
  bool wait(std::chrono::milliseconds timeout = kNoTimeout) override;
  bool isCompleted() override;
  int sourceRank() const override;
  Tensors result() override { return call_.results; }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override;

 private:
  void inContext(const std::function<void()>& body) override;
  bool ready() override;
  Memory& memory() override { return buffers_; }
  void plan(Schedule& schedule) override;
  void storeResults() override;
  void onEnd() override;
  void release() override;

  void awaitWithParts();
  void complete(c10::ivalue::Future& future);

  Engine& engine_;
  Call call_;
  const at::Device device_;
  Buffers buffers_;
  std::optional<c10::Stream> stream_;
  std::optional<c10::Event> inputsWritten_;
  std::atomic<bool> released_{false};
  // Guarded by c10d::Work's mutex.
  c10::intrusive_ptr<c10::ivalue::Future> future_;
};

}  // namespace torch_mpi
