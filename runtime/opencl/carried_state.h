#ifndef FOLDC_RUNTIME_OPENCL_CARRIED_STATE_H_
#define FOLDC_RUNTIME_OPENCL_CARRIED_STATE_H_

#include <optional>
#include <vector>

#include "runtime/opencl/workspace.h"

namespace foldc::runtime {

// The outputs that become the next run's inputs: where they lie, if the plan updates them in place,
// or else by a swap of two of a workspace's buffers. A run that fails leaves the state as it was.
class CarriedState {
 public:
  CarriedState(const Plan& plan, Workspace& workspace);
  CarriedState(const CarriedState&) = delete;
  CarriedState& operator=(const CarriedState&) = delete;
  ~CarriedState() = default;

  void Add(const StatePair& pair);
  bool Holds(size_t port) const { return is_carried_[port]; }
  bool empty() const { return pairs_.empty(); }

  // Sets the shape of each carried input that `given`, which may be null, leaves out.
  void FillShapes(size_t index, const Dims* given, InputShapes& shapes) const;
  // Gives the two buffers of each pair the room of the larger.
  void Balance();

  // These surround the workspace's BeginRun, and follow its EndRun. `written`, unless null, has the
  // inputs that are about to be written to the workspace's buffers.
  void Advance();
  void BeforeRun(const void* const* written);
  void AfterRun();

  void Reset();
  int64_t Length() const;
  void Rewind(int64_t length);

 private:
  struct Content {
    enum class Place : uint8_t { kNowhere, kInput, kOutput };
    Place place = Place::kNowhere;
    std::vector<int64_t> shape;
    int64_t bytes = 0;
  };

  size_t OutputPort(const StatePair& pair) const { return input_count_ + pair.output; }
  void Take(size_t port, Content::Place place, Content& content) const;
  bool IsReplaced(const StatePair& pair) const;
  void CheckRoom(const StatePair& pair) const;
  // For what is updated in place, as far as the sizes are known.
  void MakeRoom();
  // Of a pair that holds something that it can rewind.
  std::optional<size_t> RewindAxis(size_t index) const;
  void Shorten(size_t index, size_t axis, int64_t length);

  const Plan& plan_;
  Workspace& workspace_;
  size_t input_count_;
  std::vector<StatePair> pairs_;
  std::vector<Content> contents_;  // For each pair.
  std::vector<bool> is_carried_;   // For each port.
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_CARRIED_STATE_H_
