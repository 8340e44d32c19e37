// What programs want to know of a model beside its plan. `foldc describe` prints it, and a .foldc
// file holds the same text: a record on each line, with tabs between its fields. docs/cli.md lists
// the records. Readers skip those that they do not know.
#ifndef FOLDC_RUNTIME_PLAN_DESCRIPTION_H_
#define FOLDC_RUNTIME_PLAN_DESCRIPTION_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace foldc::runtime {

struct DescribedPort {
  std::string name;
  int dtype = 0;  // ONNX's TensorProto.DataType; 0 for what is not a tensor.
  bool has_rank = false;
  std::vector<int64_t> shape;           // -1 where a size is free.
  std::vector<std::string> size_names;  // For each axis; "" if it has none.
};

bool HasFreeSize(const DescribedPort& port);

struct Entry {
  std::string key;
  std::string value;
};

struct RefusedNode {
  std::string name;  // Empty, like `op`, if the cause lies in no node.
  std::string op;
  std::string cause;
};

struct Description {
  // How one gets kernels for inputs whose sizes the model leaves free.
  enum class FreeSizes : uint8_t {
    kAsTheyAre,  // Pinning them would change nothing.
    kPinned,     // `refused` is what remains once they are pinned.
    kUntried,    // Pinning them may help, but no sizes were found to try it with.
  };

  std::vector<DescribedPort> inputs;
  std::vector<DescribedPort> outputs;
  std::vector<DescribedPort> defaults;  // Inputs that are taken at their initializers.
  std::vector<Entry> properties;        // "producer_name", "graph_name", ...
  std::vector<Entry> metadata;          // The model's metadata_props.
  std::vector<std::string> data_files;  // Relative to the model's folder.
  std::vector<std::string> nodes;       // The names that Step::origins index.
  std::vector<RefusedNode> refused;
  FreeSizes free_sizes = FreeSizes::kAsTheyAre;
};

std::string DescriptionText(const Description& description);
// Throws if a record that it knows is malformed.
Description ParseDescription(std::string_view text);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_DESCRIPTION_H_
