#include "index/rum/layout.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace pgpvac::index::rum {
namespace {

constexpr int kConfigFunction = 6;  // RUM_CONFIG_PROC, rum.h

constexpr ColumnLayout kNoInfo{0, 1};
constexpr ColumnLayout kBytea{ColumnLayout::kVarlena, 4};

// What each of RUM's own config functions puts in RumConfig.addInfoTypeOid.
constexpr auto kConfigs = std::to_array<std::pair<std::string_view, ColumnLayout>>({
    {"rum_tsvector_config", kBytea},    // the positions of a word
    {"ruminv_tsquery_config", kBytea},  // the place of a word in the query
    {"rum_anyarray_config", {4, 1}},    // the length of the array
    {"rum_int2_config", kNoInfo},
    {"rum_int4_config", kNoInfo},
    {"rum_int8_config", kNoInfo},
    {"rum_float4_config", kNoInfo},
    {"rum_float8_config", kNoInfo},
    {"rum_money_config", kNoInfo},
    {"rum_oid_config", kNoInfo},
    {"rum_timestamp_config", kNoInfo},
    {"rum_timestamptz_config", kNoInfo},
});

std::optional<ColumnLayout> configured_info(const IndexDescription::Column& column) {
  const auto config = column.support_functions.find(kConfigFunction);
  if (config == column.support_functions.end()) return kNoInfo;
  for (const auto& [symbol, info] : kConfigs) {
    if (is_function(config->second, "rum", symbol)) return info;
  }
  return std::nullopt;
}

// RumOptions, with the names resolved.
struct Attachment {
  const IndexDescription::Column* attached = nullptr;  // attach
  const IndexDescription::Column* carrier = nullptr;   // to
  bool orders_items = false;                           // order_by_attach
};

// Nothing unless the server would accept the options, and all of them are known here.
std::optional<Attachment> attachment_of(const IndexDescription& index) {
  Attachment result;
  for (const auto& [name, value] : index.options) {
    if (name == "order_by_attach") {
      const std::optional<bool> is_on = parse_boolean(value);
      if (!is_on) return std::nullopt;
      result.orders_items = *is_on;
      continue;
    }
    const auto column = std::ranges::find(index.columns, value, &IndexDescription::Column::name);
    if (column == index.columns.end() || (name != "attach" && name != "to")) return std::nullopt;
    (name == "attach" ? result.attached : result.carrier) = &*column;
  }
  if (index.options.empty()) return result;
  if (result.attached == nullptr || result.carrier == nullptr) return std::nullopt;
  if (result.orders_items && !result.attached->by_value) return std::nullopt;
  return result;
}

}  // namespace

std::string_view Layout::take_from(const IndexDescription& index) {
  if (index.columns.empty() || index.columns.size() > kMaxColumns)
    return "the catalogs do not give its columns";
  const std::optional<Attachment> attachment = attachment_of(index);
  if (!attachment) return "its options are not known, or do not fit its columns";
  for (const IndexDescription::Column& column : index.columns) {
    std::optional<ColumnLayout> info = configured_info(column);
    if (!info) return "an operator class has a config function that is not RUM's own";
    if (&column == attachment->carrier) {
      const IndexDescription::Column& attached = *attachment->attached;
      if (info->length != 0 || attached.layout.length == ColumnLayout::kCString)
        return "its operator classes do not allow the attached column";
      info = attached.layout;
      if (attached.by_value) info->alignment = 1;
    }
    columns_[count_++] = {attachment->orders_items, *info};
  }
  return {};
}

Layout::Layout(const Context& context) {
  const std::string_view obstacle = take_from(*context.description);
  if (!obstacle.empty()) throw Damage(ProblemCode::catalog, std::string(obstacle));
}

std::string obstacle_in(const IndexDescription& index) {
  return std::string(Layout().take_from(index));
}

}  // namespace pgpvac::index::rum
