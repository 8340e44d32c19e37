#include "compiler/onnx/schemas.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "compiler/onnx/float_attributes.h"
#include "onnx/defs/schema.h"

// NOLINTBEGIN(cppcoreguidelines-macro-usage,bugprone-macro-parentheses)
namespace onnx {
#define FOLDC_SCHEMA(domain, version, name) \
  class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name);
#include "compiler/schema_list.inc"
#undef FOLDC_SCHEMA
}  // namespace onnx

namespace foldc {
namespace {

constexpr std::string_view kOnnx;
constexpr std::string_view kOnnxML = "ai.onnx.ml";

struct Entry {
  std::string_view name;
  std::string_view domain;
  int version;
  onnx::OpSchema (*build)();
};

// Sorted by name. The lambdas keep the dynamic linker from resolving every symbol at start-up.
constexpr Entry kEntries[] = {
// NOLINT(modernize-avoid-c-arrays)
#define FOLDC_SCHEMA(domain, version, name)                                                        \
  {#name, k##domain, version, [] {                                                                 \
     return onnx::GetOpSchema<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name)>(); \
   }},
#include "compiler/schema_list.inc"
#undef FOLDC_SCHEMA
};
// NOLINTEND(cppcoreguidelines-macro-usage,bugprone-macro-parentheses)

const Entry* FindEntry(const OpName& op) {
  const Entry* best = nullptr;
  for (const Entry& entry :
       std::ranges::equal_range(kEntries, std::string_view(op.type), {}, &Entry::name)) {
    if (entry.domain == op.domain && entry.version <= op.opset &&
        (best == nullptr || entry.version > best->version)) {
      best = &entry;
    }
  }
  return best;
}

}  // namespace

const onnx::OpSchema* FindSchema(const OpName& op) {
  const Entry* entry = FindEntry(op);
  if (entry == nullptr) return nullptr;
  static std::mutex mutex;
  static std::array<const onnx::OpSchema*, std::size(kEntries)> schemas{};  // Never freed.
  const std::scoped_lock lock(mutex);
  const onnx::OpSchema*& schema = schemas[entry - std::begin(kEntries)];
  if (schema == nullptr) {
    auto built = std::make_unique<onnx::OpSchema>(entry->build());
    built->Finalize();
    schema = built.release();
  }
  return schema;
}

int SinceVersion(const OpName& op) {
  const Entry* entry = FindEntry(op);
  return entry == nullptr ? 0 : entry->version;
}

std::vector<std::pair<std::string, float>> FloatAttributes(const OpName& op) {
  std::vector<std::pair<std::string, float>> floats;
  const onnx::OpSchema* schema = FindSchema(op);
  if (schema == nullptr) return floats;
  for (const auto& [name, formal] : schema->attributes()) {
    if (formal.type == onnx::AttributeProto::FLOAT)
      floats.emplace_back(name, formal.default_value.f());
  }
  std::ranges::sort(floats);
  return floats;
}

int NewestOpset() { return std::ranges::max(kEntries, {}, &Entry::version).version; }

}  // namespace foldc
