// The life of one directory, from the original through one crash or several.
//
// PGPVAC_CRASH_POINTS sets how many points are tried, and PGPVAC_CRASH_SEED the first seed. A seed
// fixes the point and the damage; how the workers' operations interleave varies from run to run.
#pragma once

#include "integration/crash/stage.hpp"

namespace pgpvac::test {

// The places of a trace's operations, by class.
using Classes = std::map<std::string, std::vector<std::size_t>>;
Classes classes_of(const Trace& trace);

// Of an undisturbed run on the original.
Recording record_whole(Stage& stage, const Options& options);

// Each step throws if something is lost.
class Ordeal {
 public:
  Ordeal(Stage& stage, std::uint64_t seed)
      : stage_(stage),
        storage_(stage.original()),
        rerun_options_(stage.options()),
        random_(seed),
        seed_(seed) {}

  std::uint64_t seed() const { return seed_; }
  std::size_t below(std::size_t end) { return random_() % end; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  const std::string& story() const { return story_; }

  // Reruns are thorough vacuums unless this says otherwise.
  void rerun_with(Options options) { rerun_options_ = std::move(options); }
  // From now on the server may be fenced out, until a rerun has finished.
  void allow_fence() { allows_fence_ = true; }

  std::size_t choose_point(const Trace& trace);
  // After `point` operations. A kill loses nothing, but leaves what is unsynced to a later cut.
  void kill(const Trace& trace, std::size_t point);
  void cut_power(const Trace& trace, std::size_t point);
  // One of the two.
  void crash(const Trace& trace, std::size_t point);
  void crash(const Trace& trace) { crash(trace, choose_point(trace)); }

  // These three end with the server's verdict.
  void start_server();
  // It must also leave no file of an earlier run behind.
  void rerun();
  // Either of them, perhaps after a further crash.
  void go_on();
  // Mostly while it mends what the last run left.
  void crash_in_rerun();
  // Ends with the original bytes.
  void undo(bool crashes);

 private:
  void stop(const char* how, const Trace& trace, std::size_t point);
  bool meets_fence();
  void ask_server(bool no_stray_files);
  void let_server_recover();
  Trace run(const Options& options);

  Stage& stage_;
  Storage storage_;
  Options rerun_options_;
  Random random_;
  std::uint64_t seed_;
  bool unlogged_emptied_ = false;
  bool allows_fence_ = false;
  std::string story_;
};

// That share of all points.
std::uint64_t percent_of_points(unsigned percent);
// Runs the script for that many seeds. The test fails with the stories of those that end in a loss.
void try_points(Stage& stage, const char* name, std::uint64_t count,
                const std::function<void(Ordeal&)>& script);

}  // namespace pgpvac::test
