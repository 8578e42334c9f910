// A read-only JSON value. A missing key or a wrong type fails the test.
#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace pgpvac::test {

class Json {
 public:
  static Json parse(const std::string& text);

  Json operator[](const std::string& key) const;
  Json operator[](std::size_t index) const;
  bool has(const std::string& key) const;

  // Of an array.
  std::size_t size() const;
  std::vector<Json> items() const;
  // Of an array of objects: the text under `key` in each, and the first in which it is `value`.
  std::vector<std::string> texts(const std::string& key) const;
  Json find(const std::string& key, const std::string& value) const;

  std::string text() const;
  std::int64_t number() const;
  double real() const;
  bool flag() const;
  bool is_null() const;
  std::string dump() const;

 private:
  explicit Json(std::shared_ptr<const nlohmann::json> value) : value_(std::move(value)) {}
  Json part(const nlohmann::json& inner) const { return Json({value_, &inner}); }

  std::shared_ptr<const nlohmann::json> value_;
};

}  // namespace pgpvac::test
