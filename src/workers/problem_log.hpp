// Problems that any worker finds, collected for the leader. A flood keeps its first few and a
// count.
#pragma once

#include <vector>

#include "base/fixed_text.hpp"
#include "base/problem.hpp"
#include "pgpvac/report.hpp"
#include "workers/shared.hpp"
#include "workers/sync.hpp"

namespace pgpvac::workers {

// Make it before forking.
class ProblemLog {
 public:
  // `relation` is schema.name. Both names may be empty. `count` is how many places the damage
  // stands for. `advice` replaces the general one of its kind.
  void add(std::string_view database, std::string_view relation, const Damage& damage,
           bool repaired = false, std::uint64_t count = 1, std::string_view advice = {});

  // Sorted by place. Only while no worker runs.
  std::vector<Problem> problems() const;
  void clear() { state_->size = state_->overflow = 0; }

 private:
  static constexpr std::size_t kCapacity = 16384;

  struct Entry {
    std::size_t subject;  // a hash of both names
    FixedText<64> database;
    FixedText<384> relation;
    FixedText<400> message;
    FixedText<1280> advice;  // three names, each full of escapes, still fit
    ProblemCode code;
    bool repaired;
    std::optional<std::uint32_t> block;
    std::optional<std::uint16_t> offset;
    std::uint32_t rank;  // among those of its subject and code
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
