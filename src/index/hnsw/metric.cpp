#include "index/hnsw/metric.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/vectorised.hpp"
#include "index/access_method.hpp"

namespace pgpvac::index::hnsw {
namespace {

constexpr std::size_t kLanes = 8;
using Lanes [[gnu::vector_size(kLanes * sizeof(float))]] = float;
// A dense vector is padded with zeros to a multiple of this, so that its loop has no remainder.
constexpr std::size_t kNumbersPerStep = 2 * kLanes;

constexpr std::size_t kDenseHeader = 4;    // Vector and HalfVector: dim, unused
constexpr std::size_t kSparseHeader = 12;  // SparseVector: dim, nnz, unused
constexpr std::size_t kBitsHeader = 4;     // VarBit: bit_len

Bytes after(std::size_t header, Bytes value) {
  return value.subspan(std::min(header, value.size()));
}

template <typename Number>
std::vector<Number> numbers_in(Bytes bytes, std::size_t multiple = 1) {
  std::vector<Number> numbers(align_up(bytes.size(), multiple * sizeof(Number)) / sizeof(Number));
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(numbers.data()));
  return numbers;
}

Vector decode_vector(Bytes value) {
  return {.numbers = numbers_in<float>(after(kDenseHeader, value), kNumbersPerStep)};
}

// A half's exponent and fraction, moved to a float's places, give the number over 2^112.
float widen(std::uint16_t half) {
  const float magnitude = std::bit_cast<float>((half & 0x7FFFU) << 13) * 0x1p112F;
  return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

Vector decode_halfvec(Bytes value) {
  const auto halves = numbers_in<std::uint16_t>(after(kDenseHeader, value), kNumbersPerStep);
  Vector vector{.numbers = std::vector<float>(halves.size())};
  std::ranges::transform(halves, vector.numbers.begin(), widen);
  return vector;
}

// The rising positions come first, and then a number for each.
Vector decode_sparsevec(Bytes value) {
  const Bytes rest = after(kSparseHeader, value);
  const std::size_t half = rest.size() / (2 * sizeof(float)) * sizeof(float);
  return {.numbers = numbers_in<float>(rest.subspan(half, half)),
          .words = numbers_in<std::uint32_t>(rest.first(half))};
}

Vector decode_bits(Bytes value) {
  return {.words = numbers_in<std::uint32_t>(after(kBitsHeader, value))};
}

// Each adds what one dimension, or one in each lane, adds to a distance. Cosine distance is the
// inner product of vectors that were normalised before they were stored.
struct SquaredDifference {
  template <typename Number>
  [[gnu::always_inline]] static void add(Number& sum, const Number& a, const Number& b) {
    sum += (a - b) * (a - b);
  }
};
struct NegativeProduct {
  template <typename Number>
  [[gnu::always_inline]] static void add(Number& sum, const Number& a, const Number& b) {
    sum -= a * b;
  }
};
struct AbsoluteDifference {
  template <typename Number>
  [[gnu::always_inline]] static void add(Number& sum, const Number& a, const Number& b) {
    sum += a > b ? a - b : b - a;
  }
};

template <typename Term>
[[gnu::always_inline]] inline void add_lanes(Lanes& sums, const float* a, const float* b) {
  Lanes left;
  Lanes right;
  std::memcpy(&left, a, sizeof left);
  std::memcpy(&right, b, sizeof right);
  Term::add(sums, left, right);
}

// With two sets of sums, one addition need not wait for the one before it.
template <typename Term>
[[gnu::always_inline]] inline float dense_sum(const Vector& a, const Vector& b) {
  const std::size_t count = std::min(a.numbers.size(), b.numbers.size());
  const float* const left = a.numbers.data();
  const float* const right = b.numbers.data();
  Lanes sums{};
  Lanes more{};
  for (std::size_t i = 0; i < count; i += kNumbersPerStep) {
    add_lanes<Term>(sums, left + i, right + i);
    add_lanes<Term>(more, left + i + kLanes, right + i + kLanes);
  }
  sums += more;
  return ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
}

PGPVAC_VECTORISED float dense_l2(const Vector& a, const Vector& b) {
  return dense_sum<SquaredDifference>(a, b);
}
PGPVAC_VECTORISED float dense_inner_product(const Vector& a, const Vector& b) {
  return dense_sum<NegativeProduct>(a, b);
}
PGPVAC_VECTORISED float dense_l1(const Vector& a, const Vector& b) {
  return dense_sum<AbsoluteDifference>(a, b);
}

template <typename Term>
float sparse_sum(const Vector& a, const Vector& b) {
  float sum = 0;
  std::size_t i = 0;
  std::size_t j = 0;
  while (i < a.words.size() || j < b.words.size()) {
    const bool in_a = j == b.words.size() || (i < a.words.size() && a.words[i] <= b.words[j]);
    const bool in_b = i == a.words.size() || (j < b.words.size() && b.words[j] <= a.words[i]);
    Term::add(sum, in_a ? a.numbers[i++] : 0.0F, in_b ? b.numbers[j++] : 0.0F);
  }
  return sum;
}

PGPVAC_VECTORISED float hamming(const Vector& a, const Vector& b) {
  int differing = 0;
  for (std::size_t i = 0; i < std::min(a.words.size(), b.words.size()); ++i)
    differing += std::popcount(a.words[i] ^ b.words[i]);
  return static_cast<float>(differing);
}

PGPVAC_VECTORISED float jaccard(const Vector& a, const Vector& b) {
  int in_both = 0;
  int in_either = 0;
  for (std::size_t i = 0; i < std::min(a.words.size(), b.words.size()); ++i) {
    in_both += std::popcount(a.words[i] & b.words[i]);
    in_either += std::popcount(a.words[i] | b.words[i]);
  }
  return in_both == 0 ? 1 : 1 - static_cast<float>(in_both) / static_cast<float>(in_either);
}

struct KnownFunction {
  std::string_view symbol;
  Metric metric;
};

constexpr auto kFunctions = std::to_array<KnownFunction>({
    {"vector_l2_squared_distance", {decode_vector, dense_l2}},
    {"vector_negative_inner_product", {decode_vector, dense_inner_product}},
    {"l1_distance", {decode_vector, dense_l1}},
    {"halfvec_l2_squared_distance", {decode_halfvec, dense_l2}},
    {"halfvec_negative_inner_product", {decode_halfvec, dense_inner_product}},
    {"halfvec_l1_distance", {decode_halfvec, dense_l1}},
    {"sparsevec_l2_squared_distance", {decode_sparsevec, sparse_sum<SquaredDifference>}},
    {"sparsevec_negative_inner_product", {decode_sparsevec, sparse_sum<NegativeProduct>}},
    {"sparsevec_l1_distance", {decode_sparsevec, sparse_sum<AbsoluteDifference>}},
    {"hamming_distance", {decode_bits, hamming}},
    {"jaccard_distance", {decode_bits, jaccard}},
});

}  // namespace

const Metric* find_metric(const Handler* function) {
  if (function == nullptr) return nullptr;
  for (const KnownFunction& known : kFunctions) {
    if (is_function(*function, "vector", known.symbol)) return &known.metric;
  }
  return nullptr;
}

}  // namespace pgpvac::index::hnsw
