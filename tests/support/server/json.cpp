#include "support/server/json.hpp"

#include <nlohmann/json.hpp>

namespace pgpvac::test {

Json Json::parse(const std::string& text) {
  return Json(std::make_shared<const nlohmann::json>(nlohmann::json::parse(text)));
}

Json Json::operator[](const std::string& key) const {
  return part(value_->at(key));
}

Json Json::operator[](std::size_t index) const {
  return part(value_->at(index));
}

bool Json::has(const std::string& key) const {
  return value_->contains(key);
}

std::size_t Json::size() const {
  return value_->get_ref<const nlohmann::json::array_t&>().size();
}

std::vector<Json> Json::items() const {
  std::vector<Json> all;
  for (std::size_t i = 0; i < size(); ++i) all.push_back((*this)[i]);
  return all;
}

std::vector<std::string> Json::texts(const std::string& key) const {
  std::vector<std::string> all;
  for (const Json& item : items()) all.push_back(item[key].text());
  return all;
}

Json Json::find(const std::string& key, const std::string& value) const {
  for (const Json& item : items()) {
    if (item.value_->at(key) == value) return item;
  }
  throw std::runtime_error("no " + key + " is " + value + " in " + dump());
}

std::string Json::text() const {
  return value_->get<std::string>();
}

std::int64_t Json::number() const {
  return value_->get<std::int64_t>();
}

double Json::real() const {
  return value_->get<double>();
}

bool Json::flag() const {
  return value_->get<bool>();
}

bool Json::is_null() const {
  return value_->is_null();
}

std::string Json::dump() const {
  return value_->dump();
}

}  // namespace pgpvac::test
