#include <foldc/foldc.h>

#include <fstream>
#include <iostream>

int main() {
  const auto model = foldc::OnnxModel::Load("model.onnx", {{"x:2,4"}});
  const foldc::OptimizeSummary summary = model.Optimize("small.onnx");
  std::cout << summary.nodes_before << ' ' << summary.nodes_after << '\n';
  std::cout << model.Compile("runner", {"net"}).size() << '\n';
  std::ofstream("report.json") << model.Report(foldc::ReportFormat::kJson);
  try {
    foldc::OnnxModel::Load("missing.onnx");
  } catch (const foldc::Error& error) {
    std::cerr << error.what() << '\n';
  }
}
