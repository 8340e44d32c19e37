#include "compiler/onnx/external_data.h"

#include <algorithm>
#include <system_error>

#include "compiler/base/mapped_file.h"
#include "compiler/base/status.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;

bool IsInside(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

// A Hugging Face cache keeps links in REPO/snapshots/ and the files in REPO/blobs/.
bool IsInSameCache(const fs::path& data, const fs::path& real_folder, const fs::path& real_model) {
  const fs::path blobs = real_model.parent_path();
  return blobs.filename() == "blobs" && data.parent_path() == blobs &&
         IsInside(real_folder, blobs.parent_path() / "snapshots");
}

absl::Status Outside(std::string_view location) {
  return WithRemedy(
      Invalid("its external data ", Quoted(location), " lies outside the model's folder"),
      "keep the data file, not a link to it, in the model's folder under a relative name");
}

}  // namespace

absl::StatusOr<fs::path> ExternalData::Resolve(const std::string& location) const {
  if (folder_.empty()) {
    return WithRemedy(Invalid("its data is in another file, ", Quoted(location)),
                      "load the model by its path");
  }
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || location.find('\0') != std::string::npos) {
    return Invalid("its external data has no usable location: ", Quoted(location));
  }
  if (relative.is_absolute() || *relative.begin() == "..") return Outside(location);
  std::error_code error;
  fs::path real = fs::canonical(folder_ / relative, error);
  if (error) {
    return WithRemedy(
        Invalid("cannot open its external data ", Quoted(location), ": ", error.message()),
        "put that file beside the model");
  }
  const fs::path real_folder = fs::canonical(folder_, error);
  if (!IsInside(real, real_folder) &&
      !IsInSameCache(real, real_folder, fs::canonical(model_, error))) {
    return Outside(location);
  }
  if (!fs::is_regular_file(real, error)) {
    return Invalid("its external data ", Quoted(location), " is not a file");
  }
  return real;
}

absl::StatusOr<Bytes> ExternalData::Read(std::string_view location, uint64_t offset,
                                         uint64_t length) {
  const std::string key(location);
  auto file = files_.find(key);
  if (file == files_.end()) {
    FOLDC_ASSIGN_OR_RETURN(const fs::path path, Resolve(key));
    FOLDC_ASSIGN_OR_RETURN(Bytes bytes, MapFile(path));
    file = files_.emplace(key, std::move(bytes)).first;
  }
  const Bytes& bytes = file->second;
  if (bytes.view().starts_with("version https://git-lfs")) {
    return WithRemedy(Invalid("its external data ", Quoted(location), " is a Git LFS pointer"),
                      "run `git lfs pull`");
  }
  if (offset > bytes.size() || length > bytes.size() - offset) {
    return WithRemedy(Invalid("it needs ", length, " bytes at offset ", offset, " of ",
                              Quoted(location), ", which has only ", bytes.size()),
                      "download or export the model and its data again");
  }
  return bytes.Slice(offset, length);
}

std::vector<std::string> ExternalData::Paths() const {
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const auto& [location, bytes] : files_) paths.push_back((folder_ / location).string());
  return paths;
}

int64_t ExternalData::TotalBytes() const {
  size_t total = 0;
  for (const auto& [location, bytes] : files_) total += bytes.size();
  return static_cast<int64_t>(total);
}

}  // namespace foldc
