// The files that describe a cluster, and the WAL and the journal that a run leaves.
#include "base/units.hpp"
#include "catalogs.hpp"
#include "cluster/cluster.hpp"
#include "commit/journal_format.hpp"
#include "datadir/client_rules.hpp"
#include "datadir/configuration_syntax.hpp"
#include "datadir/postmaster_opts.hpp"
#include "format/relation_mapper.hpp"
#include "format/replication_origins.hpp"
#include "format/wal_reader.hpp"
#include "format/wal_record.hpp"
#include "target.hpp"

namespace pgpvac::fuzz {
namespace {

using Seeds = std::vector<Item>;

void read_control(Input& input) {
  Item file = pack(input.raw_page().bytes);
  seal_at(file, ControlFile::crc_offset(input.version()));
  ensure(all_zero(file) || !ControlFile::damage_of(file), "a sealed control file is whole");
  ControlFile control(file, input.version(), "pg_control");
  control.stamp();

  const WalLayout layout(input.version(), control);
  const std::uint64_t segment = layout.segment_of(control.checkpoint_lsn());
  ensure(layout.segment_named(layout.segment_name(segment)) == segment,
         "a segment's name is its own");
  control.update(ClusterState::in_production, control.checkpoint(), {7, RunPhase::with_wal});
  must_accept([&] {
    const auto stamp = ControlFile(control.bytes(), input.version(), "pg_control").stamp();
    ensure(stamp && stamp->run_id == 7, "an updated control file bears the run's stamp");
  });
}

Seeds control_files(const Version& version) {
  ControlFile control(control_file(version), version, "");
  control.update(ClusterState::fenced, control.checkpoint(), {1, RunPhase::without_wal});
  return {spelled_file(control.bytes())};
}

void read_mapper(Input& input) {
  Item file = input.rest();
  seal_mapper(file, input.version());
  const RelationMapper mapper(file, input.version());
  ensure(mapper.file_number(load<Oid>(&file[8])) == load<Oid>(&file[12]), "the first entry counts");
}

void read_slot(Input& input) {
  Item file = input.rest();
  seal_slot(file);
  const std::optional<ReplicationSlot> slot = parse_slot(file, input.version());
  if (!slot) return;
  must_accept([&] {
    const std::optional<ReplicationSlot> again = parse_slot(slot_file(*slot), input.version());
    ensure(again && slot_file(*again) == slot_file(*slot), "a slot reads back the same");
  });
}

void read_origins(Input& input) {
  Item file = input.rest();
  if (file.size() >= sizeof(std::uint32_t)) seal_at(file, file.size() - sizeof(std::uint32_t));
  ensure(count_replication_origins(file) * 16 + 8 == file.size(), "the origins fill their file");
}

void read_rules(Input& input) {
  const std::string text(as_text(input.rest()));
  if (datadir::fault_in_rules(text)) return;
  ensure(!datadir::fault_in_rules("# a comment\n" + text), "a comment changes nothing");
}

void read_prepared(Input& input) {
  Item file = input.rest();
  seal_prepared(file);
  const auto transaction = parse_prepared_transaction(file, input.version());
  ensure(transaction.xid.normal(), "a prepared transaction has an XID");
  const Item plain = prepared_file(input.version(), transaction);
  must_accept([&] {
    const auto again = parse_prepared_transaction(plain, input.version());
    ensure(prepared_file(input.version(), again) == plain, "a transaction reads back the same");
  });
}

// The input is a multixact, the next one and its first member, then a page of each file.
void read_multixact(Input& input) {
  static const ScratchFolder folder;
  const auto multi = input.number<MultiXactId>();
  const Checkpoint checkpoint{.next_multi = input.number<MultiXactId>(),
                              .next_member = {input.number<std::uint32_t>()}};
  folder.write("pg_multixact/offsets/0000", input.raw_page().bytes);
  folder.write("pg_multixact/members/0000", input.raw_page().bytes);
  mvcc::MultiXactLog log(folder.root(), input.version(), checkpoint);
  for (const MultiXactMember& member : log.members(multi))
    ensure(member.xid.normal(), "a member has an XID");
}

Seeds multixacts(const Version& version) {
  const auto file = [&](const char* name) {
    return spelled_file(*read_file(history(version).directory.path(name), kPageSize));
  };
  return {pack(two_updaters, upcoming_multi, 13, file("pg_multixact/offsets/0000"),
               file("pg_multixact/members/0000"))};
}

std::vector<std::pair<std::string, std::string>> settings_in(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> settings;
  datadir::parse_configuration(text, "file", [&](const datadir::Assignment& line) {
    settings.emplace_back(line.name, line.value);
  });
  return settings;
}

void read_configuration(Input& input) {
  const auto settings = settings_in(as_text(input.rest()));
  std::string escaped = "\n";
  for (const auto& [name, value] : settings) {
    escaped += name + " = '";
    for (const unsigned char byte : value) escaped += fmt::format("\\{:03o}", byte);
    escaped += "'\n";

    parse_boolean(value);
    parse_bytes(value, 1024);
    parse_milliseconds(value, 1000);
    const std::optional<std::int64_t> number = parse_integer(value);
    ensure(!number ||
               (parse_whole_size(value, 1024) == number && parse_whole_time(value, 1) == number),
           "a bare number counts in the setting's unit");
  }
  must_accept([&] { ensure(settings_in(escaped) == settings, "settings read back the same"); });
}

void read_last_start(Input& input) {
  const Item file = input.rest();
  const auto opts = datadir::PostmasterOpts::parse(as_text(file));
  ensure(as_text(file).starts_with(opts.binary), "the program comes first");
  for (const auto& [name, value] : opts.settings) {
    ensure(as_text(file).find('=' + value) != std::string_view::npos, "no value is made up");
  }
}

void read_backup_label(Input& input) {
  const History& past = history(input.version());
  past.folder.write("backup_label", input.rest());
  const std::optional<Lsn> from =
      cluster::Cluster(past.directory, [](const Damage&) {}).unreplayed_from;
  ensure(from && *from <= past.directory.control().checkpoint().redo, "a backup needs recovery");
}

const Lsn kWalStart{0x1000000};

Item encode(const WalLayout& layout, std::span<const DecodedImage> pages, const WalRecordSpec& spec,
            Compression method) {
  ImageCompressor compressor(pages.size());
  std::vector<Image> images;
  for (const auto& [address, page] : pages) {
    images.emplace_back(address, static_cast<std::uint8_t>(images.size()), page.view());
    if (method <= Compression::pglz || layout.version().has_lz4_and_zstd_images())
      compressor.compress(images.back(), method);
  }
  WalEncoder encoder(layout);
  encoder.start(kWalStart, {}, record_length(spec, images) + 2 * kPageSize);
  encoder.append(spec, images);
  encoder.append_filler();
  encoder.append(WalRecordSpec(record_type::kNoop), {});
  encoder.append_zeros();
  return joined(encoder.pieces());
}

WalReader reader_of(const WalLayout& layout, const Item& wal) {
  const auto pages = [&wal](Lsn start, Page& into) {
    if (start - kWalStart >= wal.size()) return false;
    into = load<Page>(&wal[start - kWalStart]);
    return true;
  };
  return {layout, pages, kWalStart};
}

// Gives each record its CRC, as far as the lengths lead.
void seal_wal(const WalLayout& layout, Item& wal) {
  const auto at = [&](Lsn record, std::size_t offset) {
    return layout.skip_header(layout.advance(record, offset)) - kWalStart;
  };
  for (Lsn record = kWalStart; at(record, kRecordHeaderSize) < wal.size();) {
    const std::size_t length = load<std::uint32_t>(&wal[at(record, 0)]);
    if (length < kRecordHeaderSize || length > wal.size() || at(record, length - 1) >= wal.size())
      return;
    Item bytes;
    while (bytes.size() < length) {
      const std::size_t from = at(record, bytes.size());
      append(bytes, Bytes(wal).subspan(
                        from, std::min(length - bytes.size(), kPageSize - from % kPageSize)));
    }
    put(wal, at(record, 20),
        Crc32c().add(Bytes(bytes).subspan(kRecordHeaderSize)).add(Bytes(bytes).first(20)).value());
    record = layout.advance(record, align_up(length, kMaxAlign));
  }
}

void expect_round_trip(const WalLayout& layout, const DecodedRecord& record, Compression method) {
  const Item wal = encode(layout, record.images, WalRecordSpec(record.type, record.xid), method);
  WalReader reader = reader_of(layout, wal);
  const DecodedRecord again = decode_record(reader.next().value(), layout.version());
  const auto same = [](const DecodedImage& a, const DecodedImage& b) {
    return a.address.relation == b.address.relation && a.address.fork == b.address.fork &&
           a.address.block == b.address.block && std::memcmp(&a.page, &b.page, kPageSize) == 0;
  };
  ensure(again.type == record.type && again.xid == record.xid &&
             std::ranges::equal(again.images, record.images, same),
         "a record reads back the same");
}

void read_wal(Input& input) {
  constexpr std::size_t kMostPages = 4;
  const WalLayout layout(input.version(), history(input.version()).directory.control());
  Item wal;
  while (!input.at_end() && wal.size() < kMostPages * kPageSize)
    append(wal, input.raw_page().bytes);
  seal_wal(layout, wal);

  WalReader reader = reader_of(layout, wal);
  Lsn end = kWalStart;
  while (const std::optional<Bytes> bytes = reader.next()) {
    ensure(reader.tail().last_record >= end && reader.tail().end > end, "the reader moves on");
    end = reader.tail().end;
    const DecodedRecord record = decode_record(*bytes, input.version());
    if (record.type == record_type::kTruncate) parse_truncation(record.main_data);
    if (record.images.empty()) continue;
    must_accept(
        [&] { expect_round_trip(layout, record, static_cast<Compression>(bytes->size() % 4)); });
  }
  if (end == kWalStart) throw Damage(ProblemCode::state_file, "there is no whole record");
}

Seeds wals(const Version& version) {
  const WalLayout layout(version, history(version).directory.control());
  const RelFileLocator table{kDefaultTablespace, {5}, {16384}};
  const std::vector<DecodedImage> pages{{{table}, heap_page({heap_tuple(kFrozen)})},
                                        {{table, Fork::visibility_map, {1}}, heap_page({})}};
  const std::vector<DecodedImage> blank{{{table}, Page{}}};
  const std::vector<DecodedImage> blank_map{{{table, Fork::free_space_map}, Page{}}};
  return {
      spelled_file(encode(layout, pages, full_page_images_record(), Compression::none)),
      spelled_file(encode(layout, pages, full_page_images_record(), Compression::zstd)),
      spelled_file(encode(layout, pages, heap_prune_record(version, {9}, true), Compression::lz4)),
      spelled_file(encode(layout, blank, full_page_images_record(), Compression::none)),
      spelled_file(encode(layout, blank_map, full_page_images_record(), Compression::pglz)),
      spelled_file(encode(layout, {}, truncate_record(table, {3}), Compression::none))};
}

using commit::JournalEntry;
using commit::JournalHeader;

void seal_journal(Item& file) {
  constexpr std::size_t kEntryHeaderSize = 32;
  seal_at(file, JournalHeader::kSize - 4);
  const JournalHeader header = JournalHeader::decode(file);
  for (std::size_t at = JournalHeader::kSize; at + kEntryHeaderSize <= file.size();) {
    const bool has_data = load<JournalEntry::Kind>(&file[at + 4]) == JournalEntry::Kind::bytes;
    const std::size_t size = kEntryHeaderSize + load<std::uint32_t>(&file[at + 24]) +
                             (has_data ? load<std::uint32_t>(&file[at + 16]) : 0);
    if (size > file.size() - at) return;
    put(file, at,
        crc32c(pack(header.run_id, header.generation, Bytes(file).subspan(at + 4, size - 4))));
    at += size;
  }
}

void read_journal(Input& input) {
  Item file = input.rest();
  seal_journal(file);
  commit::JournalReader journal([&](std::uint64_t offset, MutableBytes into) {
    const Bytes rest = Bytes(file).subspan(std::min(offset, file.size()));
    const std::size_t count = std::min(rest.size(), into.size());
    std::copy_n(rest.begin(), count, into.begin());
    return count;
  });
  Item again;
  must_accept([&] {
    for (std::size_t i = 0; i < journal.size(); ++i) {
      const JournalEntry entry = journal.entry(i);
      const std::string path = (std::filesystem::path("/data") / entry.path).lexically_normal();
      ensure(path.starts_with("/data/"), "an entry stays inside the data directory");
      entry.append_to(again, journal.header());
    }
  });
  ensure(as_text(file).substr(JournalHeader::kSize).starts_with(as_text(again)) &&
             JournalHeader::kSize + again.size() >= journal.header().durable_bytes,
         "the entries are all that was durable, as it was written");
}

Seeds journals(const Version& /*version*/) {
  using enum JournalEntry::Kind;
  JournalHeader header{42, 7, 1};
  Item entries;
  for (const JournalEntry& entry : {JournalEntry{bytes, "base/5/1", 8, 0, text_bytes("before")},
                                    {zeros, "base/5/1", 8192, 8192},
                                    {size, "base/5/1.1", 0, 16384},
                                    {absent, "base/5/1_vm"}}) {
    entry.append_to(entries, header);
  }
  header.durable_bytes += entries.size();
  return {pack(header.encode(), entries)};
}

auto text_seed(std::string_view text) {
  return [text](const Version&) { return Seeds{pack(text)}; };
}

}  // namespace

std::vector<Parser> parsers() {
  return {
      {"control", read_control, control_files},
      {"mapper", read_mapper,
       [](const Version& version) { return Seeds{mapper_file(version, {1259}, {99})}; }},
      {"slot", read_slot,
       [](const Version&) {
         return Seeds{slot_file({"standby", {700}, {400}, {1}})};
       }},
      {"prepared", read_prepared,
       [](const Version& version) {
         return Seeds{prepared_file(version, history(version).transactions.prepared().at(0))};
       }},
      {"origins", read_origins,
       [](const Version&) { return Seeds{pack(0x1257DADEU, Lsn{1}, Lsn{2}, 0U)}; }},
      {"rules", read_rules,
       text_seed("# a\nlocal all \\\n all peer\n\"host\" all all ::1/128 md5\n")},
      {"multixact", read_multixact, multixacts},
      {"catalogs", read_catalogs, catalog_pages},
      {"configuration", read_configuration,
       text_seed("a = on # b\r\nWork_Mem 0x1FkB\nc.d='it''s\\t\\101'\ne = -1.5e3\nf = '2 min'\n")},
      {"opts", read_last_start,
       text_seed(R"(/bin/postgres "-D" "/data" "-iFc" "port=1" "--config-file=/a b")")},
      {"label", read_backup_label, text_seed("START WAL LOCATION: 0/28 (file 1)\n")},
      {"wal", read_wal, wals},
      {"journal", read_journal, journals}};
}

}  // namespace pgpvac::fuzz
