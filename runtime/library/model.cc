#include "runtime/library/model.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "runtime/library/progress.h"

namespace foldc::runtime {
namespace {

std::atomic<pid_t> opencl_process = 0;

bool AsksForState(const ModelOptions& options) {
  return std::ranges::any_of(options.flags,
                             [](const std::string& flag) { return flag.starts_with("--state"); });
}

std::string ShapeFlag(const std::string& name, const std::vector<int64_t>& shape) {
  const std::string text = DimsText(shape);
  return "--input-shape=" + name + ":" + text.substr(1, text.size() - 2);
}

template <typename Work>
void About(const ModelSource& source, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    throw Error(source.name() + "\n  cause:  " + error.what());
  }
}

}  // namespace

bool HasInheritedOpenCl() { return opencl_process != 0 && opencl_process != getpid(); }

void ClaimOpenCl() {
  if (HasInheritedOpenCl()) {
    throw Error(
        "this process was forked from one that used OpenCL, which does not survive that\n"
        "  remedy: start workers with spawn or forkserver, or open models only after the fork");
  }
  if (opencl_process == 0) opencl_process = getpid();
}

bool NeedsPinning(const Description& refusals) {
  return refusals.free_sizes == Description::FreeSizes::kUntried ||
         (refusals.free_sizes == Description::FreeSizes::kPinned && refusals.refused.empty());
}

Model::Model(const ModelSource& source, const ModelOptions& options) : options_(options) {
  ClaimOpenCl();
  std::optional<FileContent> content;
  std::optional<ModelFile> file;
  About(source, [&] {
    const std::string_view bytes =
        source.path.empty() ? source.pieces.at(0) : content.emplace(source.path).bytes();
    if (IsModelFile(bytes) || source.path.ends_with(kModelFileExtension)) {
      file = ParseModelFile(bytes);
    }
  });
  if (file && !options.flags.empty()) {
    throw InvalidArgument(source.name() + " is compiled already, so " + options.flags[0] +
                          " cannot apply\n  remedy: give that to foldc compile");
  }
  const Device device = DeviceAt(options.device);
  device_name_ = device.name;
  if (file) {
    StartOnlyPlan(*std::move(file));
  } else {
    OpenOnnx(source, device);
  }
}

void Model::OpenOnnx(const ModelSource& source, const Device& device) {
  Compiler& compiler = compiler_.emplace(source, options_, device);
  // State lies in one plan's memory.
  const bool may_pin =
      std::ranges::any_of(compiler.interface().inputs, HasFreeSize) && !AsksForState(options_);
  const auto needs_pinning = [&](bool may_run) {
    const std::optional<Description> refusals = may_pin ? compiler.Refusals(may_run) : std::nullopt;
    return refusals && NeedsPinning(*refusals);
  };
  try {
    if (!needs_pinning(false)) {
      MappedModelFile mapped = compiler.Compile({});
      compiler_.reset();
      return StartOnlyPlan(std::move(mapped.file));
    }
  } catch (const Refused&) {
    if (!needs_pinning(true)) throw;
  }
  compiler.KeepCopy();
  description_ = compiler.interface();
  ports_.resize(description_.inputs.size() + description_.outputs.size());
  std::iota(ports_.begin(), ports_.end(), 0);
  note_ = source.name() +
          " does not compile with free sizes, so it is compiled for each new set of input shapes; "
          "foldc compile says why";
}

std::shared_ptr<StartedPlan> Model::StartPlan(ModelFile& file) const {
  const Progress progress(options_.shows_progress, "building kernels for " + device_name_);
  auto started = std::make_shared<StartedPlan>();
  started->plan = std::move(file.plan);
  StartOptions start;
  start.device = options_.device;
  start.cache_folder = options_.cache_folder;
  started->spare = Start(started->plan, file.weights, start);
  started->program = started->spare->program();
  return started;
}

void Model::StartOnlyPlan(ModelFile file) {
  const StartedPlan& started = *plans_.emplace_back(StartPlan(file));
  description_ = std::move(file.description);
  size_t port = 0;
  for (std::vector<DescribedPort>* side : {&description_.inputs, &description_.outputs}) {
    for (DescribedPort& described : std::exchange(*side, {})) {
      if (started.spare->IsCarried(port)) {
        has_state_ = true;
      } else {
        side->push_back(std::move(described));
        ports_.push_back(port);
      }
      ++port;
    }
  }
  for (const std::string& rejection : started.program->rejections()) {
    note_ +=
        (note_.empty() ? "a slower schedule runs, since the device refuses " : "; ") + rejection;
  }
  for (const std::string& concession : started.program->concessions()) {
    note_ += (note_.empty() ? "" : "; ") + concession;
  }
}

std::shared_ptr<StartedPlan> Model::PlanFor(const InputShapes& shapes) {
  // Each has its own copy of the weights. The others come back from the cache.
  constexpr size_t kMostStartedPlans = 8;
  const std::lock_guard lock(mutex_);
  if (!compiler_) return plans_.front();
  const auto found = std::ranges::find(plans_, shapes, &StartedPlan::shapes);
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
    return plans_.front();
  }
  std::vector<std::string> flags;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const DescribedPort& port = description_.inputs[i];
    const auto fits = [](int64_t declared, int64_t size) {
      return declared < 0 || declared == size;
    };
    if (port.has_rank && !std::ranges::equal(port.shape, shapes[i], fits)) {
      throw InvalidArgument("input \"" + port.name + "\" has shape " + DimsText(shapes[i]) +
                            ", but needs " + DimsText(port.shape));
    }
    if (HasFreeSize(port)) flags.push_back(ShapeFlag(port.name, shapes[i]));
  }
  MappedModelFile mapped = compiler_->Compile(flags);
  const auto named_alike = [](const std::vector<DescribedPort>& a,
                              const std::vector<DescribedPort>& b) {
    return std::ranges::equal(a, b, {}, &DescribedPort::name, &DescribedPort::name);
  };
  if (!named_alike(mapped.file.description.inputs, description_.inputs) ||
      !named_alike(mapped.file.description.outputs, description_.outputs)) {
    throw Error("pinning the model's shapes changed its inputs or outputs");
  }
  if (plans_.size() == kMostStartedPlans) plans_.pop_back();
  plans_.emplace_front(StartPlan(mapped.file))->shapes = shapes;
  return plans_.front();
}

std::unique_ptr<Execution> Model::ExecutionOf(StartedPlan& started) {
  const std::lock_guard lock(mutex_);
  if (started.spare) return std::move(started.spare);
  return std::make_unique<Execution>(started.program);
}

}  // namespace foldc::runtime
