#include "absl/strings/str_format.h"
#include "codegen/target/resolve.h"
#include "driver/cli/commands.h"
#include "driver/common/runtime_status.h"
#include "runtime/opencl/device.h"

namespace foldc::cli {
namespace {

std::string Details(const runtime::Device& device) {
  std::string text = absl::StrFormat(
      "  platform  %s, driver %s\n  version   %s\n  target    %s\n"
      "  limits    %d compute units, %d MiB of memory, %d MiB in one piece, ",
      device.platform, device.driver, device.version,
      ResolveTargets({}, Precision::kFp32, &device)[0].family, device.compute_units,
      device.memory_bytes >> 20, device.max_allocation_bytes >> 20);
  if (device.max_image_side == 0) return text + "no images\n";
  return absl::StrCat(text, "images up to ", device.max_image_side, " a side\n");
}

class DevicesCommand : public Command {
 public:
  void Declare(Flags& /*flags*/) override {}

  absl::Status Run(Console& console) override {
    std::vector<runtime::Device> devices;
    FOLDC_RETURN_IF_ERROR(Guarded([&] { devices = runtime::ListDevices(); }));
    for (size_t i = 0; i < devices.size(); ++i) {
      console.Print(absl::StrCat(console.Paint(Colour::kBold, absl::StrCat("opencl:", i)), "  ",
                                 devices[i].name, i == 0 ? " (default)" : "", "\n",
                                 Details(devices[i])));
    }
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<Command> MakeDevicesCommand() { return std::make_unique<DevicesCommand>(); }

}  // namespace foldc::cli
