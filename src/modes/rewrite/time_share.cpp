#include "modes/rewrite/time_share.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pgpvac::rewrite {
namespace {

// An attempt gets this share of the time that is left.
constexpr double kAttemptShare = 0.9;

// Measuring reads each page once, and a rewrite reads a heap twice.
double pages_to_read(TimeShare::Jobs jobs, bool measures) {
  double pages = 0;
  for (const TableJob* job : jobs) {
    pages += static_cast<double>(measures ? job->pages() : job->weight());
  }
  return pages;
}

// A table that has not been measured is taken not to shrink.
double pages_to_write(const TableJob& job) {
  double pages = 0;
  for (std::size_t part = 0; part < job.parts.size(); ++part) {
    if (!job.parts[part].is_replaced) continue;
    pages += job.is_measured() ? job.outcomes[part].pages : job.parts[part].end.value;
  }
  return pages;
}

double seconds_measuring(const TableJob& job) {
  return job.seconds.scan + job.seconds.heap + job.seconds.indexes;
}

}  // namespace

TimeShare::TimeShare(Means& means)
    : means_(means),
      requests_(means.runtime.requests),
      is_timed_(requests_.has_time_limit() && !means.request.dry_run),
      fastest_(means.request.page_costs.pace_under(means.throttle)),
      most_seconds_(seconds_available()),
      set_aside_(is_timed_ ? requests_.seconds_left() - most_seconds_ : 0) {}

std::uint64_t TimeShare::most_pages_in_step() const {
  if (!is_timed_) return UINT64_MAX;
  const double seconds_per_page = workers::kModestPace.at_least(fastest_).seconds_for(1, 1);
  return static_cast<std::uint64_t>(std::max(0.0, most_seconds_) / 8 / seconds_per_page);
}

bool TimeShare::try_to_measure(Jobs jobs, const std::function<void()>& work) {
  const double seconds = requests_.seconds_left() - set_aside_;
  if (!is_timed_ || seconds > 0) return attempt(jobs, seconds, true, work);
  least_needed_ = likely_needed_ = 0;
  return false;
}

bool TimeShare::try_to_rewrite(Jobs jobs, const std::function<void()>& work) {
  return attempt(jobs, seconds_available(), false, work);
}

bool TimeShare::attempt(Jobs jobs, double seconds, bool measures,
                        const std::function<void()>& work) {
  if (!is_timed_) {
    work();
    return true;
  }
  const double start = requests_.seconds_passed();
  const auto spent = [&] { return requests_.seconds_passed() - start; };
  // The phases that only read come first, and are the fastest. So this errs on the short side.
  const auto projected = [&] {
    return spent() *
           std::max(1.0, pages_to_read(jobs, measures) / std::max(1.0, means_.pages_done()));
  };
  const workers::Requests::Attempt attempt(requests_, seconds);
  means_.on_tick = [&] {
    if (spent() > seconds / 8 && means_.pages_done() > 0 && projected() > 2 * seconds)
      attempt.end();
  };
  work();
  means_.on_tick = nullptr;
  if (!requests_.stopping()) return true;
  // An attempt that has ended before its first pages says nothing of their speed.
  const double whole = means_.pages_done() > 0 ? projected() : spent();
  least_needed_ = whole;
  likely_needed_ = (measures ? whole : 0) + likely_seconds(jobs, whole);
  return false;
}

bool TimeShare::may_fit(Jobs jobs) {
  if (!is_timed_) return true;
  least_needed_ = 0;
  double reading = 0;
  for (const TableJob* job : jobs) {
    least_needed_ += least_seconds(*job);
    reading += seconds_measuring(*job);
  }
  likely_needed_ = reading + likely_seconds(jobs, reading);
  return least_needed_ < seconds_available();
}

// The guess is a cautious one: a disk that moves 100 MB a second.
bool TimeShare::surely_fits(const TableJob& job) {
  constexpr workers::Pace kSlowPace{kPageSize / 100e6, 2 * kPageSize / 100e6};
  least_needed_ = likely_needed_ = kSlowPace.at_least(fastest_).seconds_for(
      static_cast<double>(job.weight()), pages_to_write(job));
  return least_needed_ <= requests_.seconds_left();
}

void TimeShare::set_aside_for(const TableJob& job) {
  const double least = least_seconds(job);
  if (least < seconds_available()) set_aside_ += std::max(least, 2 * seconds_measuring(job));
}

void TimeShare::put_off(Jobs jobs) {
  const bool exceeds_limit = least_needed_ > most_seconds_;
  for (TableJob* job : jobs) {
    if (job->status != TableJob::Status::waiting) continue;
    job->exceeds_time_limit = exceeds_limit;
    job->status = exceeds_limit && !means_.request.only_indexes ? TableJob::Status::left_to_vacuum
                                                                : TableJob::Status::put_off;
  }
  const TableJob& largest = **std::ranges::max_element(jobs, {}, &TableJob::weight);
  means_.runtime.shortfalls.push_back(
      {workers::Shortfall::Step::rewrite,
       fmt::format("{}.{}", largest.database->name, largest.table->qualified_name()), exceeds_limit,
       std::max(least_needed_, likely_needed_)});
}

double TimeShare::seconds_available() const {
  return requests_.seconds_left() * kAttemptShare;
}

// Measuring has read all that the rewrite reads, but that may be cached by now.
double TimeShare::least_seconds(const TableJob& job) const {
  if (!job.is_measured()) return fastest_.read * static_cast<double>(job.weight()) / 2;
  return fastest_.seconds_for(static_cast<double>(job.weight()), pages_to_write(job));
}

double TimeShare::likely_seconds(Jobs jobs, double seconds_reading) const {
  double pages = 0;
  for (const TableJob* job : jobs) pages += pages_to_write(*job);
  return seconds_reading + workers::kModestPace.at_least(fastest_).seconds_for(0, pages);
}

}  // namespace pgpvac::rewrite
