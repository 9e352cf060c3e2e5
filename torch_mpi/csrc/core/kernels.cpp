#include "core/kernels.h"

#include <type_traits>

#if defined(__x86_64__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

namespace torch_mpi::kernels {
namespace {

template <typename T>
constexpr bool kIsNarrowFloat = std::is_same_v<T, c10::Half> || std::is_same_v<T, c10::BFloat16>;

template <Op op, typename T>
inline T apply(T a, T b) {
  if constexpr (kIsNarrowFloat<T>) {
    return T(apply<op, float>(a, b));
  } else if constexpr (op == Op::Sum) {
    return a + b;
  } else if constexpr (op == Op::Product) {
    return a * b;
  } else if constexpr (op == Op::Min) {
    return (b < a) | (b != b) ? b : a;  // a NaN wins, as in torch.minimum
  } else if constexpr (op == Op::Max) {
    return (b > a) | (b != b) ? b : a;
  } else if constexpr (op == Op::And) {
    return a & b;
  } else if constexpr (op == Op::Or) {
    return a | b;
  } else {
    return a ^ b;
  }
}

template <Op op, typename T>
VECTORISED void combine(Span out, const std::byte* left, const std::byte* right) {
  T* result = reinterpret_cast<T*>(out.data);
  const T* a = reinterpret_cast<const T*>(left);
  const T* b = reinterpret_cast<const T*>(right);
  const size_t count = out.bytes / sizeof(T);
  // Without the pragma, an output that is also an input sends the loop down its scalar path.
#pragma omp simd
  for (size_t i = 0; i < count; ++i) {
    result[i] = apply<op, T>(a[i], b[i]);
  }
}

template <typename T>
VECTORISED void divide(Span span, double divisor) {
  using Wide = std::conditional_t<kIsNarrowFloat<T>, float, std::conditional_t<std::is_integral_v<T>, int64_t, T>>;
  T* values = reinterpret_cast<T*>(span.data);
  const Wide by = static_cast<Wide>(divisor);
  const size_t count = span.bytes / sizeof(T);
  for (size_t i = 0; i < count; ++i) {
    values[i] = static_cast<T>(static_cast<Wide>(values[i]) / by);
  }
}

template <typename T>
Combine forNumbers(Op op) {
  switch (op) {
    case Op::Sum:
      return combine<Op::Sum, T>;
    case Op::Product:
      return combine<Op::Product, T>;
    case Op::Min:
      return combine<Op::Min, T>;
    case Op::Max:
      return combine<Op::Max, T>;
    default:
      return nullptr;
  }
}

Combine forBits(Op op) {
  switch (op) {
    case Op::And:
      return combine<Op::And, uint8_t>;
    case Op::Or:
      return combine<Op::Or, uint8_t>;
    case Op::Xor:
      return combine<Op::Xor, uint8_t>;
    default:
      return nullptr;
  }
}

template <typename T>
Combine forIntegers(Op op) {
  const Combine bitwise = forBits(op);
  return bitwise ? bitwise : forNumbers<T>(op);
}

template <typename Real>
Combine forComplex(Op op) {
  return op == Op::Sum ? forNumbers<Real>(op) : op == Op::Product ? combine<Op::Product, c10::complex<Real>> : nullptr;
}

}  // namespace

Combine combineFor(c10::ScalarType dtype, Op op) {
  switch (dtype) {
    case c10::kBool:
      return forBits(op == Op::Sum || op == Op::Max ? Op::Or : op == Op::Product || op == Op::Min ? Op::And : op);
    case c10::kByte:
      return forIntegers<uint8_t>(op);
    case c10::kChar:
      return forIntegers<int8_t>(op);
    case c10::kShort:
      return forIntegers<int16_t>(op);
    case c10::kInt:
      return forIntegers<int32_t>(op);
    case c10::kLong:
      return forIntegers<int64_t>(op);
    case c10::kHalf:
      return forNumbers<c10::Half>(op);
    case c10::kBFloat16:
      return forNumbers<c10::BFloat16>(op);
    case c10::kFloat:
      return forNumbers<float>(op);
    case c10::kDouble:
      return forNumbers<double>(op);
    case c10::kComplexHalf:
      return op == Op::Sum ? forNumbers<c10::Half>(op) : nullptr;
    case c10::kComplexFloat:
      return forComplex<float>(op);
    case c10::kComplexDouble:
      return forComplex<double>(op);
    default:
      return nullptr;
  }
}

Divide divideFor(c10::ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
    case c10::kByte:
      return divide<uint8_t>;
    case c10::kChar:
      return divide<int8_t>;
    case c10::kShort:
      return divide<int16_t>;
    case c10::kInt:
      return divide<int32_t>;
    case c10::kLong:
      return divide<int64_t>;
    case c10::kHalf:
      return divide<c10::Half>;
    case c10::kBFloat16:
      return divide<c10::BFloat16>;
    case c10::kFloat:
      return divide<float>;
    case c10::kDouble:
      return divide<double>;
    default:
      return nullptr;
  }
}

}  // namespace torch_mpi::kernels
