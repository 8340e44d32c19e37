// What ONNX Runtime finds when it registers the library.
#include <cstring>
#include <memory>

#include "providers/onnxruntime/attempt.h"
#include "providers/onnxruntime/provider.h"

namespace foldc::provider {
namespace {

struct Factory : OrtEpFactory {
  bool passes_captures = false;
};

// `version` is as "1.26.0".
bool PassesCaptures(const char* version) { return strverscmp(version, "1.27") >= 0; }

// ONNX Runtime's list misses GPUs that are not on PCI, and does not say which OpenCL device one is.
// So the provider is offered once, with the processor, and its option `device` chooses.
OrtStatus* OfferDevices(OrtEpFactory* factory, const OrtHardwareDevice* const* devices,
                        size_t count, OrtEpDevice** offers, size_t most_offers,
                        size_t* offer_count) noexcept {
  *offer_count = 0;
  for (size_t i = 0; i < count && most_offers > 0; ++i) {
    if (Ort::GetApi().HardwareDevice_Type(devices[i]) != OrtHardwareDeviceType_CPU) continue;
    OrtStatus* failure =
        Ort::GetEpApi().CreateEpDevice(factory, devices[i], nullptr, nullptr, offers);
    *offer_count = failure == nullptr ? 1 : 0;
    return failure;
  }
  return nullptr;
}

OrtStatus* CreateProvider(OrtEpFactory* factory, const OrtHardwareDevice* const*,
                          const OrtKeyValuePairs* const*, size_t, const OrtSessionOptions* options,
                          const OrtLogger* logger, OrtEp** provider) noexcept {
  *provider = nullptr;
  return Attempt([&] {
    *provider = std::make_unique<Provider>(*options, *logger,
                                           static_cast<Factory*>(factory)->passes_captures)
                    .release();
  });
}

// Tensors stay in host memory, so there is no allocator, transfer or stream.
constexpr OrtEpFactory kFactory{
    .ort_version_supported = ORT_API_VERSION,
    .GetName = [](const OrtEpFactory*) noexcept { return kProviderName; },
    .GetVendor = [](const OrtEpFactory*) noexcept { return "foldc"; },
    .GetSupportedDevices = OfferDevices,
    .CreateEp = CreateProvider,
    .ReleaseEp = [](OrtEpFactory*, OrtEp* ep) noexcept { delete static_cast<Provider*>(ep); },
    .GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; },
    .GetVersion = [](const OrtEpFactory*) noexcept { return FOLDC_VERSION; },
    .CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                          OrtAllocator** allocator) noexcept -> OrtStatus* {
      *allocator = nullptr;
      return nullptr;
    },
    .ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {},
    .CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
      *transfer = nullptr;
      return nullptr;
    },
    .IsStreamAware = [](const OrtEpFactory*) noexcept { return false; },
};

}  // namespace
}  // namespace foldc::provider

namespace provider = foldc::provider;

extern "C" OrtStatus* CreateEpFactories(const char* /*registered_name*/, const OrtApiBase* base,
                                        const OrtLogger* /*logger*/, OrtEpFactory** factories,
                                        size_t most_factories, size_t* count) {
  *count = 0;
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    const std::string message =
        "foldc's provider needs ONNX Runtime 1." + std::to_string(ORT_API_VERSION) + " or later";
    return base->GetApi(1)->CreateStatus(ORT_FAIL, message.c_str());
  }
  Ort::InitApi(api);
  if (most_factories == 0) return nullptr;
  factories[(*count)++] =
      new provider::Factory{provider::kFactory, provider::PassesCaptures(base->GetVersionString())};
  return nullptr;
}

extern "C" OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<provider::Factory*>(factory);
  return nullptr;
}
