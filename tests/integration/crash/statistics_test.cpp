// Power cuts while the cumulative statistics are replaced.
#include <cerrno>

#include "integration/crash/ordeal.hpp"
#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

// Whether some power cut from `first` on leaves a file that the server reads neither old nor new.
bool tears_statistics(const Files& before, const Files& after, const Trace& trace,
                      std::size_t first) {
  constexpr std::uint64_t kCutsAtEachPoint = 8;
  for (std::size_t point = first; point <= trace.size(); ++point) {
    for (std::uint64_t seed = 0; seed < kCutsAtEachPoint; ++seed) {
      Storage storage(before);
      for (std::size_t i = first; i < point; ++i) storage.apply(trace[i]);
      Random random(seed);
      storage.cut_power(random);
      for (const auto& [path, content] : storage.files()) {
        if (!path.ends_with(".stat")) continue;
        const bool is_old = before.contains(path)
                                ? content != nullptr && *content == before.at(path)
                                : content == nullptr;
        if (!is_old && (content == nullptr || *content != after.at(path))) return true;
      }
    }
  }
  return false;
}

TEST_CASE("a power cut leaves each file of statistics old or new, and an undo the old") {
  Stage stage;
  Options options = stage.options();
  options.undo_file = stage.undo_file();
  const Trace whole = record_whole(stage, options).trace;
  const Files after = stage.files();
  const Classes classes = classes_of(whole);
  const std::size_t first = classes.at("remove statistics").front();
  CHECK_FALSE(tears_statistics(stage.original(), after, whole, first));

  Trace unsynced = whole;
  for (const std::size_t place : classes.at("sync statistics"))
    unsynced[place].outcome = Operation::Outcome::left_out;
  CHECK(tears_statistics(stage.original(), after, unsynced, first));

  const std::size_t shut_down = classes.at("remove marker").back();
  try_points(stage, "statistics", percent_of_points(10), [&](Ordeal& ordeal) {
    ordeal.cut_power(whole, shut_down + ordeal.below(whole.size() - shut_down + 1));
    ordeal.undo(false);
  });
}

TEST_CASE("a full disk leaves the old statistics and no draft, and the run is done all the same") {
  Stage stage;
  stage.show({});
  const Recording recording = record(stage.options(), Fault{"sync statistics", 0, ENOSPC});
  CHECK(recording.failure.empty());
  CHECK(mentions(recording.notes, "could not be updated"));
  for (const auto& [path, content] : stage.files()) {
    INFO(path);
    if (role_of(path) == "statistics")
      CHECK((stage.original().contains(path) && stage.original().at(path) == content));
  }
  stage.require_nothing_lost({});
}

}  // namespace
}  // namespace pgpvac::test
