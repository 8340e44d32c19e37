#ifndef FOLDC_COMPILER_IR_ATTRIBUTES_H_
#define FOLDC_COMPILER_IR_ATTRIBUTES_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/tensor/tensor.h"

namespace foldc {

// An attribute of a kind that foldc only passes through, as the AttributeProto's bytes.
struct OpaqueAttribute {
  std::string proto;
};

struct Attribute {
  using Content = std::variant<int64_t, float, std::string, Tensor, Ints, std::vector<float>,
                               std::vector<std::string>, OpaqueAttribute>;
  std::string name;
  Content content;
};

// A node's attributes, but for its subgraphs. One of another kind than asked for counts as absent.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> attributes) : list_(attributes) {}

  template <typename T>
  const T* Find(std::string_view name) const {
    const Attribute* attribute = Lookup(name);
    return attribute == nullptr ? nullptr : std::get_if<T>(&attribute->content);
  }
  bool Has(std::string_view name) const { return Lookup(name) != nullptr; }

  int64_t Int(std::string_view name, int64_t fallback) const;
  float Float(std::string_view name, float fallback) const;
  std::string_view String(std::string_view name, std::string_view fallback) const;
  Ints IntList(std::string_view name, Ints fallback = {}) const;

  void Set(std::string_view name, Attribute::Content content);
  void Erase(std::string_view name);

  const std::vector<Attribute>& list() const { return list_; }

 private:
  const Attribute* Lookup(std::string_view name) const;

  std::vector<Attribute> list_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_IR_ATTRIBUTES_H_
