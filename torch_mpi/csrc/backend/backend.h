#pragma once

#include <torch/version.h>

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "backend/work.h"

#define TORCH_AT_LEAST(major, minor) (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= (major) * 100 + (minor))

namespace torch_mpi {

using WorkPtr = c10::intrusive_ptr<c10d::Work>;
using TensorLists = std::vector<Tensors>;

struct Routes {
  Route cpu;
  Route cuda;
};

class Backend final : public c10d::Backend {
 public:
  Backend(Engine& engine, std::shared_ptr<Group> group, std::chrono::milliseconds timeout, Routes routes);

  const std::string getBackendName() const override { return "mpi"; }
  void setSequenceNumberForGroup() override {}
  uint64_t getSequenceNumberForGroup() override { return collectives_; }
  void startCoalescing() override;
  WorkPtr endCoalescing() override;
  // These override virtual functions in the releases that have them.
  void setTimeout(std::chrono::milliseconds timeout) { timeout_ = timeout; }
  void abort() { engine_.abortGroup(*group_); }

  // reducing.cpp
  WorkPtr allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override;
  WorkPtr allreduce_sparse(Tensors& tensors, const c10d::AllreduceOptions& options) override;
  WorkPtr allreduce_coalesced(Tensors& tensors, const c10d::AllreduceCoalescedOptions& options) override;
  WorkPtr reduce(Tensors& tensors, const c10d::ReduceOptions& options) override;
  WorkPtr reduce_scatter(Tensors& outputs, TensorLists& inputs, const c10d::ReduceScatterOptions& options) override;
  WorkPtr _reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                               const c10d::ReduceScatterOptions& options) override;
  WorkPtr reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::ReduceScatterOptions& options) override;

  // moving.cpp
  WorkPtr barrier(const c10d::BarrierOptions& options) override;
  WorkPtr broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override;
  WorkPtr allgather(TensorLists& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) override;
  WorkPtr allgather_coalesced(TensorLists& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) override;
  WorkPtr _allgather_base(at::Tensor& output, at::Tensor& input, const c10d::AllgatherOptions& options) override;
  WorkPtr allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::AllgatherOptions& options) override;
  WorkPtr gather(TensorLists& outputs, Tensors& inputs, const c10d::GatherOptions& options) override;
#if TORCH_AT_LEAST(2, 14)
  WorkPtr gather_single(at::Tensor& output, at::Tensor& input, const c10d::GatherOptions& options) override;
#endif
  WorkPtr scatter(Tensors& outputs, TensorLists& inputs, const c10d::ScatterOptions& options) override;
  WorkPtr alltoall(Tensors& outputs, Tensors& inputs, const c10d::AllToAllOptions& options) override;
  WorkPtr alltoall_base(at::Tensor& output, at::Tensor& input, std::vector<int64_t>& outputSplits,
                        std::vector<int64_t>& inputSplits, const c10d::AllToAllOptions& options) override;

  // backend.cpp
  WorkPtr send(Tensors& tensors, int peer, int tag) override;
  WorkPtr recv(Tensors& tensors, int peer, int tag) override;
  WorkPtr recvAnysource(Tensors& tensors, int tag) override;

 private:
  using Plan = decltype(Call::plan);

  template <typename CallOptions>
  WorkPtr collective(c10d::OpType type, const char* name, const CallOptions& options, const Tensors& results,
                     const Tensors& inputs, const Terms& terms, Plan plan,
                     std::optional<at::Device> device = std::nullopt) {
    const auto timeout = options.timeout == c10d::kUnsetTimeout ? timeout_.load() : options.timeout;
    const WorkPtr work =
        submit({type, name, Operation::Kind::Collective, timeout, results, std::move(plan), terms}, inputs, device);
    ++collectives_;
#if TORCH_AT_LEAST(2, 8)  // earlier releases call most operations asynchronous, and then wait at once
    if (options.asyncOp) {
      engine_.hurry();
    }
#endif
    return work;
  }

  // `device` is for a call without tensors.
  WorkPtr submit(Call call, const Tensors& inputs, std::optional<at::Device> device = std::nullopt);
  WorkPtr receive(c10d::OpType type, const char* name, const Tensors& tensors, int peer, int tag);
  WorkPtr after(std::vector<c10::intrusive_ptr<Work>> parts, Tensors results, at::Device device);
  int checkedTag(int tag) const;

  Engine& engine_;
  const std::shared_ptr<Group> group_;
  std::atomic<std::chrono::milliseconds> timeout_;
  const Routes routes_;
  const std::shared_ptr<ScratchSlots> hostScratch_ = std::make_shared<ScratchSlots>();
  std::atomic<uint64_t> collectives_{0};
  std::mutex batchMutex_;
  std::optional<std::vector<c10::intrusive_ptr<Work>>> batch_;
};

// The terms of a collective in which every rank has tensors of these sizes and dtypes.
Terms termsFor(const Tensors& sameOnAllRanks, int root = -1, const char* reduction = "");

// A span cut into equal parts.
std::vector<Span> equalParts(Span whole, int count);

}  // namespace torch_mpi
