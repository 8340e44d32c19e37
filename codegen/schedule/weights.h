#ifndef FOLDC_CODEGEN_SCHEDULE_WEIGHTS_H_
#define FOLDC_CODEGEN_SCHEDULE_WEIGHTS_H_

#include <string>
#include <vector>

#include "codegen/ir/pipeline.h"

namespace foldc {

// The weights that a runner stores: each once, as the model has it, whatever uses it.
class WeightStore {
 public:
  uint32_t Add(const Bytes& bytes);
  const std::vector<Bytes>& weights() const { return weights_; }

 private:
  std::vector<Bytes> weights_;
  absl::flat_hash_map<std::pair<const std::byte*, size_t>, uint32_t> by_address_;
  absl::flat_hash_map<size_t, std::vector<uint32_t>> by_hash_;
};

// Lays out a schedule's constants on the device. Signatures that pack a weight alike share it.
class WeightPlacer {
 public:
  struct Location {
    uint32_t allocation;
    uint64_t offset;
  };

  WeightPlacer(WeightStore& store, int64_t max_allocation_bytes, runtime::Schedule& schedule)
      : store_(store), max_allocation_bytes_(max_allocation_bytes), schedule_(schedule) {}

  Location Place(const Field& constant);
  Location Reserve(int64_t bytes);

 private:
  WeightStore& store_;
  int64_t max_allocation_bytes_;
  runtime::Schedule& schedule_;
  std::optional<uint32_t> open_allocation_;
  absl::flat_hash_map<std::string, Location> placed_;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_WEIGHTS_H_
