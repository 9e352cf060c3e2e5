#include "core/agreement.h"

#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace torch_mpi {
namespace {

static_assert(std::has_unique_object_representations_v<Terms>);

int compare(const Terms& a, const Terms& b) {
  return std::memcmp(&a, &b, sizeof(Terms));
}

const char* firstDifference(const Terms& a, const Terms& b) {
  if (std::strcmp(a.operation, b.operation) != 0) {
    return "the operation";
  }
  if (std::strcmp(a.dtype, b.dtype) != 0) {
    return "the dtype";
  }
  if (std::strcmp(a.reduction, b.reduction) != 0) {
    return "the reduction";
  }
  if (std::strcmp(a.route, b.route) != 0) {
    return "the type of device, or TORCH_MPI_CUDA";
  }
  if (a.root != b.root) {
    return "the root";
  }
  if (a.elements != b.elements) {
    return "the size";
  }
  return a.elements < 0 ? "the members of the group" : "the size or dtype of a tensor in the list";
}

std::string describe(const Terms& terms, int64_t rank) {
  std::string details;
  const auto add = [&](bool present, const std::string& detail) {
    details += !present ? "" : (details.empty() ? "" : ", ") + detail;
  };
  add(terms.elements >= 0, std::to_string(terms.elements) + " elements");
  add(terms.dtype[0], terms.dtype);
  add(terms.reduction[0], terms.reduction);
  add(terms.root >= 0, "root " + std::to_string(terms.root));
  add(terms.route[0], terms.route);
  return "rank " + std::to_string(rank) + " called " + terms.operation + "(" + details + ")";
}

}  // namespace

Lane Agreement::plan(int rank, int size) {
  const Span seen{reinterpret_cast<std::byte*>(&seen_), sizeof(Extremes)};
  const Span incoming{reinterpret_cast<std::byte*>(&incoming_), sizeof(Extremes)};
  Lane lane;
  for (int distance = 1; distance < size; distance *= 2) {
    lane.send((rank + distance) % size, seen);
    lane.receive((rank - distance + size) % size, incoming);
    lane.wait();
    lane.combine(*this, seen, seen, incoming);
  }
  return lane;
}

void Agreement::combine(Span out, std::byte* left, std::byte* right) const {
  const auto& a = *reinterpret_cast<const Extremes*>(left);
  const auto& b = *reinterpret_cast<const Extremes*>(right);
  const Extremes both{compare(a.lowest.terms, b.lowest.terms) <= 0 ? a.lowest : b.lowest,
                      compare(a.highest.terms, b.highest.terms) >= 0 ? a.highest : b.highest};
  *reinterpret_cast<Extremes*>(out.data) = both;
}

void Agreement::verify() const {
  if (compare(seen_.lowest.terms, seen_.highest.terms) == 0) {
    return;
  }
  const auto [first, second] =
      std::minmax(seen_.lowest, seen_.highest, [](const Claim& a, const Claim& b) { return a.rank < b.rank; });
  throw std::runtime_error(std::string("the ranks disagree on ") + firstDifference(first.terms, second.terms) + ": " +
                           describe(first.terms, first.rank) + ", but " + describe(second.terms, second.rank));
}

}  // namespace torch_mpi
