#include "core/transfer.h"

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

bool isTruncation(int code) {
  int kind = MPI_SUCCESS;
  return code != MPI_SUCCESS && MPI_Error_class(code, &kind) == MPI_SUCCESS && kind == MPI_ERR_TRUNCATE;
}

size_t bytesIn(const MPI_Status& status) {
  MPI_Count bytes = 0;
  check(MPI_Get_elements_x(&status, MPI_BYTE, &bytes));
  return static_cast<size_t>(bytes);
}

}  // namespace

bool Transfer::start() {
  if (started_) {
    return true;
  }
  const MPI_Comm comm = channel_.group->comm;
  const int address = peer_ == kAnyPeer ? MPI_ANY_SOURCE : channel_.group->address(peer_);
  if (receives_ && channel_.sizesInDoubt && *channel_.sizesInDoubt) {
    int arrived = 0;
    MPI_Status status;
    check(MPI_Iprobe(address, channel_.tag, comm, &arrived, &status));
    if (!arrived) {
      return false;
    }
    if (bytesIn(status) > span_.bytes) {
      sizesDiffer(std::to_string(bytesIn(status)));
    }
  }
  const Extent extent(span_.bytes);
  check(receives_ ? MPI_Irecv(span_.data, extent.count, extent.type, address, channel_.tag, comm, &request_)
                  : MPI_Isend(span_.data, extent.count, extent.type, address, channel_.tag, comm, &request_));
  started_ = true;
  return true;
}

bool Transfer::hasEnded() {
  int done = 0;
  MPI_Status status;
  const int code = MPI_Test(&request_, &done, &status);
  if (code != MPI_SUCCESS) {
    request_ = MPI_REQUEST_NULL;
  }
  if (isTruncation(code)) {
    sizesDiffer("more");
  }
  check(code);
  if (done && receives_) {
    peer_ = peer_ == kAnyPeer ? status.MPI_SOURCE : peer_;
    if (channel_.exactSizes && bytesIn(status) != span_.bytes) {
      sizesDiffer(std::to_string(bytesIn(status)));
    }
  }
  return done;
}

bool Transfer::abandon() {
  if (request_ == MPI_REQUEST_NULL) {
    return false;
  }
  // Cancelling a send is deprecated, and the common MPIs do not do it.
  if (receives_) {
    MPI_Cancel(&request_);
  }
  int done = 0;
  MPI_Test(&request_, &done, MPI_STATUS_IGNORE);
  if (request_ == MPI_REQUEST_NULL) {
    return false;
  }
  MPI_Request_free(&request_);
  return true;
}

void Transfer::sizesDiffer(const std::string& sent) const {
  const std::string peer = peer_ == kAnyPeer ? "a rank" : "rank " + std::to_string(peer_);
  throw std::runtime_error("the ranks disagree on a tensor's size or dtype: " + peer + " sent " + sent +
                           " bytes where " + std::to_string(span_.bytes) + " were expected");
}

}  // namespace torch_mpi
