#include "runtime/plan/model_file.h"

#include <cstring>

#include "runtime/base/checksum.h"
#include "runtime/base/error.h"
#include "runtime/base/parallel.h"
#include "runtime/plan/check.h"
#include "runtime/plan/codec.h"
#include "runtime/plan/weights_file.h"

namespace foldc::runtime {
namespace {

constexpr std::string_view kMagic = "FOLDCBIN";

struct Header {
  uint64_t version;
  uint64_t table_bytes;
  uint64_t table_checksum;
  uint64_t weight_bytes;
  uint64_t weight_checksum;
};
static_assert(kModelHeaderBytes == kMagic.size() + sizeof(Header));

// Emitted runners do without what a profile shows of a step; `foldc bench` needs it.
template <typename Part, typename Each>
void ForEachStoredField(Part& part, Each& each) {
  ForEachField(part, each);
  if constexpr (std::is_same_v<std::remove_const_t<Part>, Step>) {
    each(part.origins, part.flops, part.bytes_moved);
  }
}

struct StoredFormat {
  template <typename Part, typename Each>
  static void Walk(const Part& part, Each& each) {
    ForEachStoredField(part, each);
  }

  void PutNumber(int64_t number) {
    uint64_t rest = static_cast<uint64_t>(number) << 1 ^ (number < 0 ? ~uint64_t{0} : 0);
    for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
    bytes += static_cast<char>(rest);
  }

  void PutText(const std::string& text) {
    PutNumber(static_cast<int64_t>(text.size()));
    bytes += text;
  }

  std::string bytes;
};

class TableReader {
 public:
  TableReader(std::string_view bytes, uint64_t version) : rest_(bytes), version_(version) {}

  uint64_t version() const { return version_; }

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (Read(fields), ...);
  }

  bool is_at_end() const { return rest_.empty(); }

 private:
  int64_t TakeNumber() {
    uint64_t bits = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      bits |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return static_cast<int64_t>(bits >> 1 ^ (0 - (bits & 1)));
    }
    throw Error("a number in its tables does not end");
  }

  // Each item takes a byte or more.
  size_t TakeLength() {
    const auto length = static_cast<uint64_t>(TakeNumber());
    if (length > rest_.size()) throw Error("a list is longer than its tables");
    return static_cast<size_t>(length);
  }

  void Read(std::string& text) {
    const size_t length = TakeLength();
    text = rest_.substr(0, length);
    rest_.remove_prefix(length);
  }

  // The list grows as it is read, so a wrong length reserves nothing.
  template <typename Item>
  void Read(std::vector<Item>& list) {
    list.clear();
    for (size_t left = TakeLength(); left > 0; --left) Read(list.emplace_back());
  }

  template <typename Field>
  void Read(Field& field) {
    if constexpr (std::is_class_v<Field>) {
      ForEachStoredField(field, *this);
    } else {
      const int64_t number = TakeNumber();
      field = static_cast<Field>(number);
      if (static_cast<int64_t>(field) != number) throw Error("a number does not fit its field");
    }
  }

  std::string_view rest_;
  uint64_t version_;
};

[[noreturn]] void Reject(const std::string& cause) {
  throw Error(cause + "\n  remedy: copy it again, or write it anew with foldc compile");
}

Header ReadHeader(std::string_view bytes) {
  if (!IsModelFile(bytes)) Reject(bytes.empty() ? "it is empty" : "it is not a .foldc file");
  if (bytes.size() < kModelHeaderBytes) Reject("it is truncated: it ends within its header");
  Header header{};
  std::memcpy(&header, &bytes[kMagic.size()], sizeof(header));
  if (header.version > kPlanVersion) {
    throw Error("it has version " + std::to_string(header.version) +
                ", and this foldc reads up to version " + std::to_string(kPlanVersion) +
                "\n  remedy: upgrade foldc, or compile the model again with this one");
  }
  constexpr uint64_t kImplausible = uint64_t{1} << 60;
  if (header.version == 0 || (header.table_bytes | header.weight_bytes) >= kImplausible) {
    Reject("it is damaged: its header is wrong");
  }
  const uint64_t expected = kModelHeaderBytes + header.table_bytes + header.weight_bytes;
  if (bytes.size() != expected) {
    Reject(std::string(bytes.size() < expected ? "it is truncated" : "it is too long") +
           ": it has " + std::to_string(bytes.size()) + " bytes, not " + std::to_string(expected));
  }
  return header;
}

uint64_t TotalBytes(const Weights& weights) {
  uint64_t bytes = 0;
  for (const std::string_view weight : weights) bytes += weight.size();
  return bytes;
}

}  // namespace

uint64_t ChecksumOfParts(const std::vector<std::string_view>& parts) {
  constexpr size_t kPieceBytes = size_t{4} << 20;
  std::vector<std::string_view> pieces;
  for (const std::string_view part : parts) {
    for (size_t at = 0; at < part.size(); at += kPieceBytes) {
      pieces.push_back(part.substr(at, kPieceBytes));
    }
  }
  std::vector<uint64_t> sums(pieces.size());
  ForEachInParallel(pieces.size(), [&](size_t index) { sums[index] = Checksum(pieces[index]); });
  return Checksum({reinterpret_cast<const char*>(sums.data()), sums.size() * sizeof(uint64_t)});
}

bool IsModelFile(std::string_view bytes) { return bytes.substr(0, kMagic.size()) == kMagic; }

std::string ModelFileHead(const ModelFile& file, uint64_t version) {
  StoredFormat tables;
  FieldWriter write(tables, version);
  write(DescriptionText(file.description), file.plan);
  const Header header{version, tables.bytes.size(), Checksum(tables.bytes),
                      TotalBytes(file.weights), ChecksumOfParts(file.weights)};
  return std::string(kMagic).append(reinterpret_cast<const char*>(&header), sizeof(header)) +
         tables.bytes;
}

ModelFile ParseModelTables(std::string_view tables, uint64_t version) {
  ModelFile file;
  std::string description;
  TableReader reader(tables, version);
  reader(description, file.plan);
  if (!reader.is_at_end()) throw Error("its tables go on after the plan");
  file.description = ParseDescription(description);
  CheckPlan(file.plan, file.description);
  return file;
}

ModelFile ParseModelFile(std::string_view bytes) {
  const Header header = ReadHeader(bytes);
  const std::string_view tables = bytes.substr(kModelHeaderBytes, header.table_bytes);
  if (Checksum(tables) != header.table_checksum) {
    Reject("it is damaged: the checksum of its tables is wrong");
  }
  ModelFile file;
  try {
    file = ParseModelTables(tables, header.version);
    file.weights = SplitWeights(file.plan, bytes.substr(kModelHeaderBytes + tables.size()));
  } catch (const Error& error) {
    Reject(std::string("it is malformed: ") + error.what());
  }
  if (TotalBytes(file.weights) != header.weight_bytes ||
      ChecksumOfParts(file.weights) != header.weight_checksum) {
    Reject("it is damaged: the checksum of its weights is wrong");
  }
  return file;
}

}  // namespace foldc::runtime
