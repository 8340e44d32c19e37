#include "runtime/opencl/recorder.h"

namespace foldc::runtime {
namespace {

constexpr cl_command_queue_properties kRecordableQueue = 1U << 30;

// Some of Qualcomm's drivers only export these functions.
template <typename Function>
bool FindExtension(const Device& device, const char* name, Function& function) {
  auto* const platform =
      Query<cl_platform_id>(clGetDeviceInfo, device.id, cl_uint{CL_DEVICE_PLATFORM});
  function = reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(platform, name));
#ifndef FOLDC_LINK_OPENCL
  if (function == nullptr) function = reinterpret_cast<Function>(LoadOpenClFunction(name));
#endif
  return function != nullptr;
}

}  // namespace

std::unique_ptr<Recorder> Recorder::For(cl_context context, const Device& device) {
  constexpr size_t kMostForAWatchdog = 64;
  if (device.recordable_launches == 0) return nullptr;
  auto recorder = std::make_unique<Recorder>();
  recorder->most_launches_ = std::min<size_t>(device.recordable_launches, kMostForAWatchdog);
  std::string plain_launches_will_do;
  Guard(plain_launches_will_do, [&] {
    if (FindExtension(device, "clNewRecordingQCOM", recorder->new_) &&
        FindExtension(device, "clEndRecordingQCOM", recorder->end_) &&
        FindExtension(device, "clReleaseRecordingQCOM", recorder->release_) &&
        FindExtension(device, "clEnqueueRecordingQCOM", recorder->enqueue_)) {
      recorder->recordable_ = MakeQueue(context, device.id, kRecordableQueue);
    }
  });
  return recorder->recordable_ ? std::move(recorder) : nullptr;
}

void Recorder::Begin() {
  key_.clear();
  launches_.clear();
}

void Recorder::AddLaunch(cl_kernel kernel, const Grid& grid) {
  launches_.emplace_back(kernel, grid);
  key_.insert(key_.end(), {reinterpret_cast<uintptr_t>(kernel), grid.global[0]});
}

bool Recorder::Record(Call& call) {
  for (size_t first = 0; first < launches_.size(); first += most_launches_) {
    cl_int code = CL_SUCCESS;
    void* recording = new_(recordable_.get(), &code);
    if (recording == nullptr) return false;
    call.recordings.emplace_back(recording, release_);
    const size_t end = std::min(first + most_launches_, launches_.size());
    for (size_t index = first; index < end && code == CL_SUCCESS; ++index) {
      code = launches_[index].second.Enqueue(recordable_.get(), launches_[index].first, nullptr);
    }
    if (end_(recording) != CL_SUCCESS || code != CL_SUCCESS) return false;
  }
  return true;
}

bool Recorder::Replay(cl_command_queue queue) {
  if (is_refused_) return false;
  const auto call = std::find_if(recent_.begin(), recent_.end(),
                                 [&](const Call& each) { return each.key == key_; });
  if (call == recent_.end()) {
    Call& evicted = recent_[oldest_++ % recent_.size()];
    if (!evicted.recordings.empty()) clFinish(queue);
    evicted.recordings.clear();
    evicted.key = key_;
    return false;
  }
  is_refused_ = call->recordings.empty() && !Record(*call);
  for (size_t index = 0; index < call->recordings.size() && !is_refused_; ++index) {
    const cl_int code = enqueue_(queue, call->recordings[index].get(), 0, nullptr, 0, nullptr, 0,
                                 nullptr, 0, nullptr, 0, nullptr, nullptr);
    is_refused_ = code != CL_SUCCESS;
    // What is enqueued already must not run twice.
    if (index > 0) Check(code, "enqueue a recording");
    clFlush(queue);
  }
  return !is_refused_;
}

}  // namespace foldc::runtime
