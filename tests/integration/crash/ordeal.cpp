#include "integration/crash/ordeal.hpp"

#include <fmt/core.h>

#include "support/integration.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {

Classes classes_of(const Trace& trace) {
  Classes classes;
  for (std::size_t i = 0; i < trace.size(); ++i) classes[class_of(trace[i])].push_back(i);
  return classes;
}

Recording record_whole(Stage& stage, const Options& options) {
  stage.show({});
  Recording recording = record(options);
  require(recording.failure.empty(), recording.failure);
  return recording;
}

void Ordeal::stop(const char* how, const Trace& trace, std::size_t point) {
  for (const Operation& operation : std::span(trace).first(point)) storage_.apply(operation);
  story_ += fmt::format("{} at {} of {}, before: {}\n", how, point, trace.size(),
                        point < trace.size() ? class_of(trace[point]) : "the end");
}

void Ordeal::kill(const Trace& trace, std::size_t point) {
  stop("kill", trace, point);
  stage_.show(storage_.files());
}

void Ordeal::cut_power(const Trace& trace, std::size_t point) {
  stop("power cut", trace, point);
  storage_.cut_power(random_);
  stage_.show(storage_.files());
}

void Ordeal::crash(const Trace& trace, std::size_t point) {
  one_in(5) ? kill(trace, point) : cut_power(trace, point);
}

// Rare classes get as many turns as common ones.
std::size_t Ordeal::choose_point(const Trace& trace) {
  if (one_in(3)) return below(trace.size() + 1);
  const Classes classes = classes_of(trace);
  const std::vector<std::size_t>& places =
      std::next(classes.begin(), static_cast<std::ptrdiff_t>(below(classes.size())))->second;
  const std::size_t place = places[below(places.size())];
  return place + below(2);
}

bool Ordeal::meets_fence() {
  if (!allows_fence_ || !stage_.is_fenced()) return false;
  story_ += "the server is fenced out\n";
  stage_.require_fenced();
  stage_.show(storage_.files());
  return true;
}

void Ordeal::ask_server(bool no_stray_files) {
  story_ += "the server starts\n";
  stage_.require_nothing_lost({unlogged_emptied_ || !stage_.is_shut_down(), no_stray_files});
}

void Ordeal::start_server() {
  meets_fence() ? rerun() : ask_server(false);
}

void Ordeal::rerun() {
  run(rerun_options_);
  require(stage_.is_shut_down(), "the rerun did not shut down");
  ask_server(true);
}

void Ordeal::go_on() {
  if (one_in(8)) {
    let_server_recover();
    crash_in_rerun();
  } else if (one_in(3)) {
    crash_in_rerun();
  }
  one_in(2) ? start_server() : rerun();
}

// It leaves the marker, a journal that is out of date, and perhaps WAL beyond a gap.
void Ordeal::let_server_recover() {
  if (meets_fence()) return;
  story_ += "the server starts and stops\n";
  unlogged_emptied_ |= !stage_.is_shut_down();
  storage_.start_from(stage_.after_server_start());
}

void Ordeal::crash_in_rerun() {
  Trace trace = run(rerun_options_);
  if (!one_in(3)) trace.resize(classes_of(trace).at("remove marker").front() + 1);
  crash(trace);
}

void Ordeal::undo(bool crashes) {
  Options options = stage_.options();
  options.mode = Mode::undo;
  options.undo_file = stage_.undo_file();
  story_ += "the run is undone\n";
  const Recording first = record(options);
  // It may refuse an undo file that was not durable yet, since nothing else has changed then.
  story_ += first.failure;
  if (crashes && first.failure.empty()) {
    crash(first.trace);
    if (stage_.is_shut_down()) {
      start_server();
      stage_.show(storage_.files());
    }
    run(options);
  }
  stage_.require_original_bytes();
}

Trace Ordeal::run(const Options& options) {
  story_ += "the tool runs\n";
  Recording recording = record(options);
  require(recording.failure.empty(), recording.failure);
  return std::move(recording.trace);
}

std::uint64_t percent_of_points(unsigned percent) {
  const std::uint64_t points = number_from_environment("PGPVAC_CRASH_POINTS", 40);
  return divide_up(points * percent, 100);
}

void try_points(Stage& stage, const char* name, std::uint64_t count,
                const std::function<void(Ordeal&)>& script) {
  require(count > 0, "there is no point to try");
  const std::uint64_t first = number_from_environment("PGPVAC_CRASH_SEED", server_major() * 10'000);
  std::uint64_t passed = 0;
  std::string stories;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    Ordeal ordeal(stage, seed);
    try {
      script(ordeal);
      ++passed;
    } catch (const std::runtime_error& loss) {
      stories += fmt::format("seed {}\n{}{}\n", seed, ordeal.story(), loss.what());
    }
  }
  fmt::print("{}: nothing lost at {} of {} points\n", name, passed, count);
  INFO(stories);
  CHECK(stories.empty());
}

}  // namespace pgpvac::test
