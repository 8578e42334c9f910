#include "format/built_in_types.hpp"

#include <array>

namespace pgpvac {
namespace {

constexpr std::int16_t kVarlena = ColumnLayout::kVarlena;

constexpr auto kBuiltInTypes = std::to_array<BuiltInType>({
    {{16}, "bool", {1000}, {1, 1}},
    {{17}, "bytea", {1001}, {kVarlena, 4}},
    {{18}, "char", {1002}, {1, 1}},
    {{19}, "name", {1003}, {64, 1}},
    {{20}, "int8", {1016}, {8, 8}},
    {{21}, "int2", {1005}, {2, 2}},
    {{22}, "int2vector", {1006}, {kVarlena, 4}},
    {{23}, "int4", {1007}, {4, 4}},
    {{24}, "regproc", {1008}, {4, 4}},
    {{25}, "text", {1009}, {kVarlena, 4}},
    {{26}, "oid", {1028}, {4, 4}},
    {{27}, "tid", {1010}, {6, 2}},
    {{28}, "xid", {1011}, {4, 4}},
    {{29}, "cid", {1012}, {4, 4}},
    {{30}, "oidvector", {1013}, {kVarlena, 4}},
    {{114}, "json", {199}, {kVarlena, 4}},
    {{142}, "xml", {143}, {kVarlena, 4}},
    {{194}, "pg_node_tree", {}, {kVarlena, 4}},
    {{600}, "point", {1017}, {16, 8}},
    {{601}, "lseg", {1018}, {32, 8}},
    {{602}, "path", {1019}, {kVarlena, 8}},
    {{603}, "box", {1020}, {32, 8}},
    {{604}, "polygon", {1027}, {kVarlena, 8}},
    {{628}, "line", {629}, {24, 8}},
    {{650}, "cidr", {651}, {kVarlena, 4}},
    {{700}, "float4", {1021}, {4, 4}},
    {{701}, "float8", {1022}, {8, 8}},
    {{702}, "abstime", {1023}, {4, 4}, Majors::up_to(11)},
    {{703}, "reltime", {1024}, {4, 4}, Majors::up_to(11)},
    {{704}, "tinterval", {1025}, {12, 4}, Majors::up_to(11)},
    {{705}, "unknown", {}, {ColumnLayout::kCString, 1}, Majors::up_to(9)},
    {{718}, "circle", {719}, {24, 8}},
    {{774}, "macaddr8", {775}, {8, 4}, Majors::from(10)},
    {{790}, "money", {791}, {8, 8}},
    {{829}, "macaddr", {1040}, {6, 4}},
    {{869}, "inet", {1041}, {kVarlena, 4}},
    {{1033}, "aclitem", {1034}, {12, 4}, Majors::up_to(15)},
    {{1033}, "aclitem", {1034}, {16, 8}, Majors::from(16)},
    {{1042}, "bpchar", {1014}, {kVarlena, 4}},
    {{1043}, "varchar", {1015}, {kVarlena, 4}},
    {{1082}, "date", {1182}, {4, 4}},
    {{1083}, "time", {1183}, {8, 8}},
    {{1114}, "timestamp", {1115}, {8, 8}},
    {{1184}, "timestamptz", {1185}, {8, 8}},
    {{1186}, "interval", {1187}, {16, 8}},
    {{1266}, "timetz", {1270}, {12, 8}},
    {{1560}, "bit", {1561}, {kVarlena, 4}},
    {{1562}, "varbit", {1563}, {kVarlena, 4}},
    {{1700}, "numeric", {1231}, {kVarlena, 4}},
    {{1790}, "refcursor", {2201}, {kVarlena, 4}},
    {{2202}, "regprocedure", {2207}, {4, 4}},
    {{2203}, "regoper", {2208}, {4, 4}},
    {{2204}, "regoperator", {2209}, {4, 4}},
    {{2205}, "regclass", {2210}, {4, 4}},
    {{2206}, "regtype", {2211}, {4, 4}},
    {{2950}, "uuid", {2951}, {16, 1}},
    {{2970}, "txid_snapshot", {2949}, {kVarlena, 8}},
    {{3220}, "pg_lsn", {3221}, {8, 8}},
    {{3361}, "pg_ndistinct", {}, {kVarlena, 4}, Majors::from(10)},
    {{3402}, "pg_dependencies", {}, {kVarlena, 4}, Majors::from(10)},
    {{3614}, "tsvector", {3643}, {kVarlena, 4}},
    {{3615}, "tsquery", {3645}, {kVarlena, 4}},
    {{3642}, "gtsvector", {3644}, {kVarlena, 4}},
    {{3734}, "regconfig", {3735}, {4, 4}},
    {{3769}, "regdictionary", {3770}, {4, 4}},
    {{3802}, "jsonb", {3807}, {kVarlena, 4}},
    {{3904}, "int4range", {3905}, {kVarlena, 4}, {}, {23}},
    {{3906}, "numrange", {3907}, {kVarlena, 4}, {}, {1700}},
    {{3908}, "tsrange", {3909}, {kVarlena, 8}, {}, {1114}},
    {{3910}, "tstzrange", {3911}, {kVarlena, 8}, {}, {1184}},
    {{3912}, "daterange", {3913}, {kVarlena, 4}, {}, {1082}},
    {{3926}, "int8range", {3927}, {kVarlena, 8}, {}, {20}},
    {{4072}, "jsonpath", {4073}, {kVarlena, 4}, Majors::from(12)},
    {{4089}, "regnamespace", {4090}, {4, 4}},
    {{4096}, "regrole", {4097}, {4, 4}},
    {{4191}, "regcollation", {4192}, {4, 4}, Majors::from(13)},
    {{4451}, "int4multirange", {6150}, {kVarlena, 4}, Majors::from(14), {3904}},
    {{4532}, "nummultirange", {6151}, {kVarlena, 4}, Majors::from(14), {3906}},
    {{4533}, "tsmultirange", {6152}, {kVarlena, 8}, Majors::from(14), {3908}},
    {{4534}, "tstzmultirange", {6153}, {kVarlena, 8}, Majors::from(14), {3910}},
    {{4535}, "datemultirange", {6155}, {kVarlena, 4}, Majors::from(14), {3912}},
    {{4536}, "int8multirange", {6157}, {kVarlena, 8}, Majors::from(14), {3926}},
    {{4600}, "pg_brin_bloom_summary", {}, {kVarlena, 4}, Majors::from(14)},
    {{4601}, "pg_brin_minmax_multi_summary", {}, {kVarlena, 4}, Majors::from(14)},
    {{5017}, "pg_mcv_list", {}, {kVarlena, 4}, Majors::from(12)},
    {{5038}, "pg_snapshot", {5039}, {kVarlena, 8}, Majors::from(13)},
    {{5069}, "xid8", {271}, {8, 8}, Majors::from(13)},
});

}  // namespace

std::span<const BuiltInType> built_in_types() {
  return kBuiltInTypes;
}

bool has_infinite_numerics(const Version& version) {
  return version.major >= 14;
}

std::string_view privilege_letters(const Version& version) {
  if (version.major >= 17) return "arwdDxtXUCTcsAm";
  return version.major >= 15 ? "arwdDxtXUCTcsA" : "arwdDxtXUCTc";
}

}  // namespace pgpvac
