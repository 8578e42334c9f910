// Problems that any worker finds, collected for the leader. Where one relation has many of one
// kind, the first few are kept and the others only counted.
#pragma once

#include <string>
#include <vector>

#include "base/fixed_text.hpp"
#include "base/problem.hpp"
#include "workers/shared.hpp"
#include "workers/sync.hpp"

namespace pgpvac::workers {

// Damage with its place in the cluster. It becomes a Problem of the report, whose fields these are.
struct Finding {
  ProblemCode code;
  std::string database;
  std::string relation;
  std::optional<std::uint32_t> block;
  std::optional<std::uint16_t> offset;
  std::string message;
  std::string advice;
  std::uint64_t count = 1;
  bool repaired = false;
  bool discarded = false;
};

// Make it before forking.
class ProblemLog {
 public:
  // `relation` is schema.name. Both names may be empty. `count` is how many places the damage
  // stands for. `advice` replaces the general one of its kind.
  void add(std::string_view database, std::string_view relation, const Damage& damage,
           bool repaired = false, std::uint64_t count = 1, std::string_view advice = {});

  // Sorted by place. Only while no worker runs.
  std::vector<Finding> findings() const;
  bool has(ProblemCode code) const;
  bool empty() const { return state_->size == 0; }

 private:
  static constexpr std::size_t kCapacity = 16384;
  static constexpr std::size_t kLongestAdvice = 2048;

  struct Entry {
    std::size_t names_hash;
    FixedText<64> database;
    FixedText<384> relation;
    FixedText<400> message;
    FixedText<kLongestAdvice> advice;
    ProblemCode code;
    bool repaired;
    std::optional<std::uint32_t> block;
    std::optional<std::uint16_t> offset;
    std::uint32_t rank;  // among those with the same names and code
    std::uint64_t count;
  };
  struct State {
    Mutex mutex;
    std::size_t size;
    std::uint64_t overflow;
    ProblemCode overflow_code;
  };

  Shared<State> state_;
  SharedArray<Entry> entries_{kCapacity};
};

}  // namespace pgpvac::workers
