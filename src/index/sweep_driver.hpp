// Taking an access method through an index's blocks, for every mode that needs it.
#pragma once

#include "index/access_method.hpp"
#include "storage/page_reader.hpp"
#include "workers/pacer.hpp"

namespace pgpvac::index {

// Removes dead TIDs from ranges of one index's blocks. Several workers may each sweep their own.
class Sweeper {
 public:
  // `states` has an element for each block of the index, or none if nobody needs them. After damage
  // the sweep goes on, unless `on_damage` throws.
  Sweeper(const Vacuumer& method, const Context& context, tidset::Reader& dead,
          std::span<PageState> states, DamageSink on_damage)
      : method_(method),
        context_(context),
        dead_(dead),
        states_(states),
        on_damage_(std::move(on_damage)) {}

  // Returns false if a stop or the failsafe has ended it early. It reads the file itself, so no
  // page of the range may still be waiting to be written.
  bool sweep(storage::PageReader& file, BlockRange& range, storage::PageSink& edited,
             const workers::Pacer& pacer);
  // Whether sweep() would change that page.
  bool would_edit(storage::PageReader& file, BlockNumber block);

  const Totals& totals() const { return totals_; }
  std::uint64_t link_sum() const { return link_sum_; }

 private:
  const Vacuumer& method_;
  Context context_;
  tidset::Reader& dead_;
  std::span<PageState> states_;
  DamageSink on_damage_;
  Totals totals_;
  std::uint64_t link_sum_ = 0;
};

// Hands `visit` each page with its entries, in block order, until it returns false. Damaged pages
// are passed over, so this is for callers that hear of those from a sweep or a check.
void for_each_page_of_entries(const Verifier& method, const Context& context, PageSource& pages,
                              const std::function<bool(PageView, std::span<const Entry>)>& visit);

}  // namespace pgpvac::index
