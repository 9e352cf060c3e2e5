#include "core/lane_run.h"

#include <climits>

namespace torch_mpi {
namespace {

// Any number of bytes as a count and a datatype. Before MPI 4, which Open MPI 5 lacks, a count is an int.
class Extent {
 public:
  explicit Extent(size_t bytes) : count(bytes <= INT_MAX ? static_cast<int>(bytes) : 1) {
    if (bytes <= INT_MAX) {
      return;
    }
    constexpr size_t kBlock = 1 << 30;
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE};
    const int lengths[] = {static_cast<int>(bytes / kBlock), static_cast<int>(bytes % kBlock)};
    const MPI_Aint offsets[] = {0, static_cast<MPI_Aint>(bytes - bytes % kBlock)};
    check(MPI_Type_contiguous(kBlock, MPI_BYTE, &parts[0]));
    check(MPI_Type_create_struct(2, lengths, offsets, parts, &type));
    check(MPI_Type_commit(&type));
    check(MPI_Type_free(&parts[0]));
  }
  Extent(const Extent&) = delete;
  ~Extent() {
    if (type != MPI_BYTE) {
      MPI_Type_free(&type);
    }
  }

  const int count;
  MPI_Datatype type = MPI_BYTE;
};

[[noreturn]] void sizesDiffer(const Action& receive, const std::string& sent) {
  const std::string peer = receive.peer == kAnyPeer ? "a rank" : "rank " + std::to_string(receive.peer);
  throw std::runtime_error(peer + " sent " + sent + " bytes where " + std::to_string(receive.span.bytes) +
                           " were expected. The ranks disagree on the operation, or on a tensor's size or dtype");
}

bool isTruncation(int code) {
  int kind = MPI_SUCCESS;
  return code != MPI_SUCCESS && MPI_Error_class(code, &kind) == MPI_SUCCESS && kind == MPI_ERR_TRUNCATE;
}

}  // namespace

void LaneRun::start(Lane lane, const Group& group, Memory& memory, int tag, bool exactSizes) {
  actions_ = std::move(lane.actions);
  group_ = &group;
  memory_ = &memory;
  tag_ = tag;
  exactSizes_ = exactSizes;
}

bool LaneRun::advance() {
  if (finished()) {
    return false;
  }
  const size_t before = collected_;
  if (!collect()) {
    return collected_ != before;
  }
  while (next_ < actions_.size()) {
    const Action& action = actions_[next_++];
    if (action.kind == Action::Kind::Wait && !transfers_.empty()) {
      break;
    }
    perform(action);
  }
  return true;
}

std::optional<int> LaneRun::awaitedPeer() const {
  return collected_ < transfers_.size() ? std::optional(transfers_[collected_].action->peer) : std::nullopt;
}

bool LaneRun::abandon() {
  bool inUse = false;
  for (Transfer& transfer : transfers_) {
    if (transfer.request == MPI_REQUEST_NULL) {
      continue;
    }
    // Cancelling a send is deprecated, and the common MPIs do not do it.
    if (transfer.action->kind == Action::Kind::Receive) {
      MPI_Cancel(&transfer.request);
    }
    int done = 0;
    MPI_Test(&transfer.request, &done, MPI_STATUS_IGNORE);
    if (transfer.request != MPI_REQUEST_NULL) {
      MPI_Request_free(&transfer.request);
      inUse = true;
    }
  }
  transfers_.clear();
  next_ = actions_.size();
  return inUse;
}

bool LaneRun::collect() {
  for (; collected_ < transfers_.size(); ++collected_) {
    Transfer& transfer = transfers_[collected_];
    const Action& action = *transfer.action;
    int done = 0;
    MPI_Status status;
    const int code = MPI_Test(&transfer.request, &done, &status);
    if (code != MPI_SUCCESS) {
      transfer.request = MPI_REQUEST_NULL;
    }
    if (isTruncation(code)) {
      sizesDiffer(action, "more");
    }
    check(code);
    if (!done) {
      return false;
    }
    if (action.kind == Action::Kind::Receive) {
      lastSource_ = status.MPI_SOURCE;
      MPI_Count bytes = 0;
      check(MPI_Get_elements_x(&status, MPI_BYTE, &bytes));
      if (exactSizes_ && static_cast<size_t>(bytes) != action.span.bytes) {
        sizesDiffer(action, std::to_string(bytes));
      }
    }
  }
  transfers_.clear();
  collected_ = 0;
  return true;
}

void LaneRun::perform(const Action& action) {
  switch (action.kind) {
    case Action::Kind::Send:
    case Action::Kind::Receive:
      return post(action);
    case Action::Kind::Wait:
      return;
    case Action::Kind::Copy:
      return memory_->copy(action.span, action.left);
    case Action::Kind::Combine:
      return action.reducer->combine(action.span, action.left, action.right);
    case Action::Kind::Conclude:
      return action.reducer->conclude(action.span);
  }
}

void LaneRun::post(const Action& action) {
  const Extent extent(action.span.bytes);
  const int peer = action.peer == kAnyPeer ? MPI_ANY_SOURCE : group_->address(action.peer);
  MPI_Request request = MPI_REQUEST_NULL;
  if (action.kind == Action::Kind::Send) {
    check(MPI_Isend(action.span.data, extent.count, extent.type, peer, tag_, group_->comm, &request));
  } else {
    check(MPI_Irecv(action.span.data, extent.count, extent.type, peer, tag_, group_->comm, &request));
  }
  transfers_.push_back({&action, request});
}

}  // namespace torch_mpi
