#include "compiler/ir/attributes.h"

#include <algorithm>

namespace foldc {

const Attribute* Attributes::Lookup(std::string_view name) const {
  const auto found = std::ranges::find(list_, name, &Attribute::name);
  return found == list_.end() ? nullptr : &*found;
}

int64_t Attributes::Int(std::string_view name, int64_t fallback) const {
  const auto* value = Find<int64_t>(name);
  return value == nullptr ? fallback : *value;
}

float Attributes::Float(std::string_view name, float fallback) const {
  const auto* value = Find<float>(name);
  return value == nullptr ? fallback : *value;
}

std::string_view Attributes::String(std::string_view name, std::string_view fallback) const {
  const auto* value = Find<std::string>(name);
  return value == nullptr ? fallback : *value;
}

Ints Attributes::IntList(std::string_view name, Ints fallback) const {
  if (const auto* value = Find<Ints>(name)) return *value;
  return fallback;
}

void Attributes::Set(std::string_view name, Attribute::Content content) {
  const auto found = std::ranges::find(list_, name, &Attribute::name);
  if (found == list_.end()) {
    list_.push_back({.name = std::string(name), .content = std::move(content)});
  } else {
    found->content = std::move(content);
  }
}

void Attributes::Erase(std::string_view name) {
  std::erase_if(list_, [&](const Attribute& attribute) { return attribute.name == name; });
}

}  // namespace foldc
