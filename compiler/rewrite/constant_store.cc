#include "compiler/rewrite/constant_store.h"

#include <array>

#include "absl/hash/hash.h"
#include "compiler/base/deferred.h"
#include "compiler/base/mapped_file.h"
#include "compiler/base/spill.h"

namespace foldc {
namespace {

constexpr size_t kLarge = size_t{256} << 10;
constexpr size_t kResidentBytes = size_t{48} << 20;

// The same bytes in a file without a name; nothing if that cannot be had.
std::optional<Bytes> Spilled(const Bytes& bytes, const std::string& folder) {
  Spill spill(folder);
  if (!spill.is_on_disk()) return std::nullopt;
  spill.Append(bytes.view());
  absl::StatusOr<Bytes> mapped = spill.Finish();
  return mapped.ok() ? std::optional(*std::move(mapped)) : std::nullopt;
}

// Reads only the start of a large tensor, which tells nearly all weights apart. Of one that is
// yet to be transposed, each element lies in another page.
size_t QuickHash(const Tensor& tensor) {
  constexpr size_t kSample = 1024;
  if (tensor.dtype() == DType::kString) return absl::HashOf(tensor.shape(), tensor.strings());
  const size_t count = tensor.bytes().size() >= kLarge ? kSample / 8 : kSample;
  std::string_view sample = tensor.bytes().view().substr(0, count);
  std::array<char, kSample> copy;
  if (tensor.bytes().size() >= kLarge || IsDeferred(tensor.bytes())) {
    CopyOut(tensor.bytes().Slice(0, sample.size()), reinterpret_cast<std::byte*>(copy.data()));
    sample = {copy.data(), sample.size()};
  }
  return absl::HashOf(tensor.dtype(), tensor.shape(), sample);
}

bool Encloses(const Graph& outer, const Graph& inner) {
  return &outer == &inner ||
         (inner.parent() != nullptr && Encloses(outer, inner.parent()->graph()));
}

}  // namespace

Value* ConstantStore::Add(Graph& graph, std::string name, Tensor tensor) {
  const size_t size = tensor.bytes().size();
  if (size < kLarge || spill_folder_.empty() || IsMapped(tensor.bytes()) ||
      IsDeferred(tensor.bytes())) {
    return graph.AddConstant(std::move(name), std::move(tensor));
  }
  if (resident_bytes_ + size > kResidentBytes) {
    if (std::optional<Bytes> spilled = Spilled(tensor.bytes(), spill_folder_)) {
      return graph.AddConstant(std::move(name),
                               {tensor.dtype(), tensor.shape(), *std::move(spilled)});
    }
  }
  Value* constant = graph.AddConstant(std::move(name), std::move(tensor));
  resident_[constant] = size;
  resident_bytes_ += size;
  return constant;
}

void ConstantStore::Drop(Value& constant) {
  if (const auto entry = resident_.extract(&constant)) resident_bytes_ -= entry.mapped();
  Rest(constant);
  Graph::DropConstant(constant);
}

Value* ConstantStore::FirstIdentical(Value* constant) {
  constexpr size_t kMostCandidates = 16;  // Keeps the search linear.
  if (firsts_.contains(constant)) return constant;
  std::vector<Value*>& candidates = by_hash_[QuickHash(*constant->constant())];
  std::erase_if(candidates, [](const Value* value) { return value->constant() == nullptr; });
  for (Value* candidate : candidates) {
    if (!Encloses(candidate->graph(), constant->graph())) continue;
    const bool is_identical = candidate->constant()->IsIdenticalTo(*constant->constant());
    Rest(*candidate);
    if (is_identical) return candidate;
  }
  if (candidates.size() == kMostCandidates) {
    firsts_.erase(candidates.back());
    candidates.pop_back();
  }
  firsts_.insert(constant);
  candidates.push_back(constant);
  return constant;
}

void ConstantStore::Rest(const Value& value) {
  const Tensor* tensor = value.constant();
  if (tensor != nullptr && tensor->bytes().size() >= kLarge) ReleasePages(tensor->bytes());
}

}  // namespace foldc
