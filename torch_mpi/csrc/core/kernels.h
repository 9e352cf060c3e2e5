// Reductions on host memory. ATen's would cost microseconds a call, and start an OpenMP team on whichever thread
// happens to drive MPI.
#pragma once

#include <c10/core/ScalarType.h>

#include "core/schedule.h"

namespace torch_mpi::kernels {

enum class Op { Sum, Product, Min, Max, And, Or, Xor };

using Combine = void (*)(Span out, const std::byte* left, const std::byte* right);
// Integers are rounded towards zero.
using Divide = void (*)(Span values, double divisor);

// Null where the dtype has no such operation.
Combine combineFor(c10::ScalarType dtype, Op op);
Divide divideFor(c10::ScalarType dtype);

}  // namespace torch_mpi::kernels
