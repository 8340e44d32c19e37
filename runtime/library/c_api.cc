#include <deque>

#include "runtime/library/caller.h"
#include "runtime/opencl/binary_cache.h"

namespace runtime = foldc::runtime;

// NOLINTNEXTLINE(readability-identifier-naming)
struct foldcrt_model {
  foldcrt_model(const runtime::ModelSource& source, const runtime::ModelOptions& options)
      : model(std::make_shared<runtime::Model>(source, options)) {
    const runtime::Description& description = model->description();
    info = {.input_count = description.inputs.size(),
            .inputs = ViewOf(description.inputs),
            .output_count = description.outputs.size(),
            .outputs = ViewOf(description.outputs),
            .default_count = description.defaults.size(),
            .defaults = ViewOf(description.defaults),
            .property_count = description.properties.size(),
            .properties = ViewOf(description.properties),
            .metadata_count = description.metadata.size(),
            .metadata = ViewOf(description.metadata),
            .device = model->device_name().c_str(),
            .note = model->note().c_str(),
            .has_state = model->has_state() ? 1 : 0};
  }

  const foldcrt_port* ViewOf(const std::vector<runtime::DescribedPort>& ports) {
    std::vector<foldcrt_port>& views = port_lists.emplace_back();
    for (const runtime::DescribedPort& port : ports) {
      std::vector<const char*>& names = name_lists.emplace_back();
      for (const std::string& name : port.size_names) names.push_back(name.c_str());
      const int32_t rank = port.has_rank ? static_cast<int32_t>(port.shape.size()) : -1;
      views.push_back({port.name.c_str(), port.dtype, rank, port.shape.data(), names.data()});
    }
    return views.data();
  }

  const foldcrt_entry* ViewOf(const std::vector<runtime::Entry>& entries) {
    std::vector<foldcrt_entry>& views = entry_lists.emplace_back();
    for (const runtime::Entry& entry : entries) {
      views.push_back({entry.key.c_str(), entry.value.c_str()});
    }
    return views.data();
  }

  std::shared_ptr<runtime::Model> model;
  foldcrt_info info{};
  std::deque<std::vector<foldcrt_port>> port_lists;
  std::deque<std::vector<const char*>> name_lists;
  std::deque<std::vector<foldcrt_entry>> entry_lists;
};

// NOLINTNEXTLINE(readability-identifier-naming)
struct foldcrt_execution {
  runtime::Caller caller;
};

namespace {

thread_local std::string latest_error;

template <typename Work>
foldcrt_status Attempt(const Work& work) {
  foldcrt_status failure = FOLDCRT_FAILED;
  const bool succeeded = runtime::Guard(latest_error, [&] {
    try {
      work();
    } catch (const runtime::InvalidArgument&) {
      failure = FOLDCRT_INVALID_ARGUMENT;
      throw;
    }
  });
  return succeeded ? FOLDCRT_OK : failure;
}

template <typename Pointer>
Pointer Given(Pointer pointer, const char* name) {
  if (pointer == nullptr) throw runtime::InvalidArgument(std::string(name) + " is null");
  return pointer;
}

runtime::Caller& CallerOf(foldcrt_execution* execution) {
  return Given(execution, "execution")->caller;
}

runtime::ModelOptions OptionsFrom(const foldcrt_options* given) {
  const foldcrt_options defaults{.size = sizeof(foldcrt_options)};
  if (given == nullptr) given = &defaults;
  if (given->size != sizeof(foldcrt_options)) {
    throw runtime::InvalidArgument("options->size is not that of this library's foldcrt_options");
  }
  runtime::ModelOptions options{.device = given->device,
                                .cache_folder = given->cache_folder == nullptr
                                                    ? runtime::DefaultCacheFolder()
                                                    : given->cache_folder,
                                .program = given->program == nullptr ? "" : given->program,
                                .shows_progress = given->show_progress != 0};
  for (const char* const* flag = given->flags; flag != nullptr && *flag != nullptr; ++flag) {
    options.flags.emplace_back(*flag);
  }
  return options;
}

}  // namespace

const char* foldcrt_error() { return latest_error.c_str(); }

foldcrt_status foldcrt_open(const char* path, const foldcrt_options* options,
                            foldcrt_model** model) {
  return Attempt([&] {
    *Given(model, "model") = nullptr;
    if (*Given(path, "path") == '\0') throw runtime::InvalidArgument("the path is empty");
    *model = new foldcrt_model({.path = path}, OptionsFrom(options));
  });
}

foldcrt_status foldcrt_open_memory(const void* bytes, size_t size, const foldcrt_options* options,
                                   foldcrt_model** model) {
  return Attempt([&] {
    *Given(model, "model") = nullptr;
    const std::string_view content(static_cast<const char*>(Given(bytes, "bytes")), size);
    *model = new foldcrt_model({.pieces = {content}}, OptionsFrom(options));
  });
}

void foldcrt_close(foldcrt_model* model) {
  if (!runtime::HasInheritedOpenCl()) delete model;
}

const foldcrt_info* foldcrt_get_info(const foldcrt_model* model) {
  return model == nullptr ? nullptr : &model->info;
}

foldcrt_status foldcrt_create_execution(const foldcrt_model* model, foldcrt_execution** execution) {
  return Attempt([&] {
    *Given(execution, "execution") = nullptr;
    *execution = new foldcrt_execution{runtime::Caller(Given(model, "model")->model)};
  });
}

void foldcrt_destroy_execution(foldcrt_execution* execution) {
  if (!runtime::HasInheritedOpenCl()) delete execution;
}

foldcrt_status foldcrt_run(foldcrt_execution* execution, const foldcrt_tensor* inputs,
                           foldcrt_tensor* outputs) {
  return Attempt([&] { CallerOf(execution).Run(inputs, outputs); });
}

foldcrt_status foldcrt_read(foldcrt_execution* execution, void* const* destinations) {
  return Attempt([&] { CallerOf(execution).Read(destinations); });
}

foldcrt_status foldcrt_reset_state(foldcrt_execution* execution) {
  return Attempt([&] { CallerOf(execution).Stateful().ResetState(); });
}

foldcrt_status foldcrt_get_state_length(foldcrt_execution* execution, int64_t* length) {
  return Attempt([&] { *Given(length, "length") = CallerOf(execution).Stateful().StateLength(); });
}

foldcrt_status foldcrt_rewind_state(foldcrt_execution* execution, int64_t length) {
  return Attempt([&] { CallerOf(execution).Stateful().RewindState(length); });
}

foldcrt_status foldcrt_get_device_bytes(foldcrt_execution* execution, uint64_t* weights,
                                        uint64_t* own) {
  return Attempt([&] {
    *Given(weights, "weights") = CallerOf(execution).weight_bytes();
    *Given(own, "own") = CallerOf(execution).own_bytes();
  });
}

foldcrt_status foldcrt_set_seed(foldcrt_execution* execution, uint64_t seed) {
  return Attempt([&] { CallerOf(execution).SetSeed(seed); });
}
