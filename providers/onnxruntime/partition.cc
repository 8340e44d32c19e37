#include "providers/onnxruntime/partition.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

namespace foldc::provider {
namespace {

constexpr int kOutside = -1;

// Why a value cannot pass between ONNX Runtime and a region; empty if it can.
std::string WhyNoPort(Ort::ConstValueInfo value, bool is_input) {
  const std::string subject =
      (is_input ? "its input \"" : "its output \"") + value.GetName() + "\"";
  const auto type = TensorTypeOf(value);
  if (!type) return subject + " is not known to be a tensor";
  if (type->GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
    return subject + " holds strings";
  }
  return is_input && !type->HasShape() ? subject + " has no known rank" : "";
}

// Leaves out nodes, and groups the rest anew, until foldc takes every group.
class Partitioner {
 public:
  Partitioner(Ort::ConstGraph graph, const Judge& judge, bool passes_captures)
      : graph_(graph), judge_(judge), passes_captures_(passes_captures) {
    std::unordered_map<std::string, size_t> edge_by_name;
    for (const Ort::ConstNode& node : graph.GetNodes()) {  // In topological order.
      const auto position = static_cast<int>(vertices_.size());
      Vertex vertex{.node = node, .cause = WhyUnwritable(node)};
      const auto edge_of = [&](Ort::ConstValueInfo value) {
        const auto [entry, is_new] = edge_by_name.try_emplace(value.GetName(), edges_.size());
        if (is_new) edges_.push_back({.value = value});
        return entry->second;
      };
      for (const Ort::ConstValueInfo& value : ValuesReadBy(node)) {
        if (value.IsConstantInitializer()) continue;
        edges_[vertex.inputs.emplace_back(edge_of(value))].readers.push_back(position);
      }
      for (const Ort::ConstValueInfo& value : node.GetOutputs()) {
        if (value != nullptr)
          edges_[vertex.outputs.emplace_back(edge_of(value))].producer = position;
      }
      vertices_.push_back(std::move(vertex));
    }
  }

  Partition Run() {
    std::vector<Group> groups;
    for (int round = 0; true; ++round) {
      do {
        groups = Groups();
      } while (LeaveNodesAtBadPorts());
      bool is_settled = true;
      for (const Group& group : groups) is_settled &= Submit(group, round);
      if (is_settled) break;
    }
    Partition partition;
    for (const Group& group : groups) partition.regions.push_back(NodesOf(group));
    for (const Vertex& vertex : vertices_) {
      if (vertex.is_left()) partition.left.push_back({vertex.node, vertex.cause});
    }
    return partition;
  }

 private:
  using Group = std::vector<int>;

  struct Vertex {
    bool is_left() const { return !cause.empty(); }

    Ort::ConstNode node;
    std::string cause;
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
    int level = 0;  // The most nodes that are left on a path to it.
  };
  struct Edge {
    Ort::ConstValueInfo value;
    int producer = kOutside;
    std::vector<int> readers;
  };

  // A path through a node that is left raises the level, so a level can become one node.
  std::vector<Group> Groups() {
    std::map<int, Group> by_level;
    for (int position = 0; position < std::ssize(vertices_); ++position) {
      Vertex& vertex = vertices_[position];
      vertex.level = 0;
      for (const size_t input : vertex.inputs) {
        if (edges_[input].producer == kOutside) continue;
        const Vertex& producer = vertices_[edges_[input].producer];
        vertex.level = std::max(vertex.level, producer.level + (producer.is_left() ? 1 : 0));
      }
      if (!vertex.is_left()) by_level[vertex.level].push_back(position);
    }
    std::vector<Group> groups;
    groups.reserve(by_level.size());
    for (auto& [level, group] : by_level) groups.push_back(std::move(group));
    return groups;
  }

  bool IsApart(const Vertex& vertex, int other) const {
    return other == kOutside || vertices_[other].is_left() ||
           vertices_[other].level != vertex.level;
  }

  bool LeavesItsGroup(const Vertex& vertex, const Edge& output) const {
    return output.value.IsGraphOutput() ||
           std::ranges::any_of(output.readers, [&](int reader) { return IsApart(vertex, reader); });
  }

  bool IsOperandInGroup(const Vertex& vertex, const Edge& input) const {
    const auto is_it = [&](Ort::ConstValueInfo value) {
      return value != nullptr && value.GetName() == input.value.GetName();
    };
    return std::ranges::any_of(input.readers, [&](int reader) {
      return !IsApart(vertex, reader) &&
             std::ranges::any_of(vertices_[reader].node.GetInputs(), is_it);
    });
  }

  // Returns whether there were any.
  bool LeaveNodesAtBadPorts() {
    bool has_changed = false;
    for (Vertex& vertex : vertices_) {
      if (vertex.is_left()) continue;
      for (const size_t input : vertex.inputs) {
        if (vertex.is_left() || !IsApart(vertex, edges_[input].producer)) continue;
        vertex.cause = WhyNoPort(edges_[input].value, true);
        if (vertex.is_left() || passes_captures_ || IsOperandInGroup(vertex, edges_[input]))
          continue;
        vertex.cause = "only its subgraphs read \"" + edges_[input].value.GetName() +
                       "\", which ONNX Runtime passes to a provider from version 1.27 on";
      }
      for (const size_t output : vertex.outputs) {
        if (vertex.is_left() || !LeavesItsGroup(vertex, edges_[output])) continue;
        vertex.cause = WhyNoPort(edges_[output].value, false);
      }
      has_changed |= vertex.is_left();
    }
    return has_changed;
  }

  std::vector<Ort::ConstNode> NodesOf(const Group& group) const {
    std::vector<Ort::ConstNode> nodes;
    for (const int position : group) nodes.push_back(vertices_[position].node);
    return nodes;
  }

  std::vector<runtime::RefusedNode> RefusalsOf(const Group& group) const {
    std::vector<Ort::ConstValueInfo> outputs;
    for (const int position : group) {
      const Vertex& vertex = vertices_[position];
      for (const size_t output : vertex.outputs) {
        if (LeavesItsGroup(vertex, edges_[output])) outputs.push_back(edges_[output].value);
      }
    }
    if (outputs.empty()) return {{.cause = "nothing reads its results"}};
    try {
      return judge_(RegionModel(graph_, NodesOf(group), outputs).SourceAtDefaults());
    } catch (const runtime::Refused& refusal) {
      return {{.cause = refusal.what()}};
    }
  }

  // A node behind a refused one may only lack the types that ONNX Runtime can supply, so it is
  // tried again in its new group, unless its operator has been refused by itself.
  void LeaveRefused(const Group& group, const std::map<int, runtime::RefusedNode>& refusals,
                    bool gives_second_chances) {
    std::set<int> spoilt;
    std::set<std::string> refused_ops;
    for (const int position : group) {
      Vertex& vertex = vertices_[position];
      const bool is_behind = std::ranges::any_of(
          vertex.inputs, [&](size_t input) { return spoilt.contains(edges_[input].producer); });
      const auto found = refusals.find(position);
      if (is_behind || found != refusals.end()) spoilt.insert(position);
      if (found == refusals.end()) continue;
      const runtime::RefusedNode& refusal = found->second;
      if (is_behind && gives_second_chances && !refused_ops.contains(refusal.op)) continue;
      refused_ops.insert(refusal.op);
      const bool is_inside =
          !vertex.node.GetSubgraphs().empty() && refusal.op != vertex.node.GetOperatorType();
      vertex.cause = (is_inside ? "its inner " + refusal.op + ": " : "") + refusal.cause;
    }
  }

  // Returns whether foldc takes the group. If not, some of its nodes are left.
  bool Submit(const Group& group, int round) {
    // Each round runs the compiler again.
    constexpr int kMostRounds = 16;
    if (taken_.contains(group)) return true;
    const std::vector<runtime::RefusedNode> refusals = RefusalsOf(group);
    if (refusals.empty()) {
      taken_.insert(group);
      return true;
    }
    std::map<int, runtime::RefusedNode> by_position;
    for (const runtime::RefusedNode& refusal : refusals) {
      if (!refusal.name.empty()) by_position.emplace(group.at(std::stoul(refusal.name)), refusal);
    }
    LeaveRefused(group, by_position, /*gives_second_chances=*/round < kMostRounds / 2);
    if (!by_position.empty() && round < kMostRounds) return false;
    for (const int position : group) {
      Vertex& vertex = vertices_[position];
      if (!vertex.is_left()) vertex.cause = "its region does not compile: " + refusals[0].cause;
    }
    return false;
  }

  Ort::ConstGraph graph_;
  const Judge& judge_;
  bool passes_captures_;
  std::vector<Vertex> vertices_;
  std::vector<Edge> edges_;
  std::set<Group> taken_;
};

}  // namespace

Partition PartitionGraph(Ort::ConstGraph graph, const Judge& judge, bool passes_captures) {
  return Partitioner(graph, judge, passes_captures).Run();
}

}  // namespace foldc::provider
