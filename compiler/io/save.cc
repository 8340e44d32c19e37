#include "compiler/io/save.h"

#include <algorithm>
#include <system_error>

#include "compiler/base/status.h"
#include "compiler/io/atomic_file.h"
#include "compiler/io/model_writer.h"
#include "compiler/io/parts.h"
#include "compiler/io/scratch.h"
#include "compiler/io/text_syntax.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestMessage = INT32_MAX;

absl::StatusOr<AtomicFile> WriteParts(const Parts& parts, const fs::path& path) {
  FOLDC_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  FOLDC_RETURN_IF_ERROR(file.WriteAll(parts));
  FOLDC_RETURN_IF_ERROR(file.Flush());
  return file;
}

absl::StatusOr<AtomicFile> WriteMessage(const WireWriter& message, const fs::path& path) {
  if (message.size() > kLargestMessage) {
    return WithSubject(Declined("even without its weights the model is over 2 GB"), path.string());
  }
  const std::string_view head = message.head();
  Parts parts;
  size_t done = 0;
  for (const WireWriter::Splice& splice : message.splices()) {
    parts.Add(head.substr(done, splice.position - done));
    parts.Add(splice.payload);
    done = splice.position;
  }
  parts.Add(head.substr(done));
  return WriteParts(parts, path);
}

absl::StatusOr<AtomicFile> WriteData(const DataFile& data, const fs::path& path) {
  const std::string padding(DataFile::kPage, '\0');
  Parts parts;
  for (const DataFile::Piece& piece : data.pieces) {
    parts.Add(std::string_view(padding).substr(0, piece.offset - parts.size()));
    parts.Add(piece.bytes);
  }
  return WriteParts(parts, path);
}

bool IsSameFile(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

bool IsSameEntry(const fs::path& a, const fs::path& b) {
  return a.filename() == b.filename() && IsSameFile(FolderOf(a), FolderOf(b));
}

// What the second names of the data of a model at `path` start with.
std::string SecondNamePrefix(const fs::path& path) {
  return absl::StrCat(".foldc-data-", absl::Hex(std::hash<std::string>()(path.filename())), "-");
}

// Also those that a killed run left, and that the model at `path` needed until it was replaced.
void RemoveSecondNames(const fs::path& path) {
  const std::string prefix = SecondNamePrefix(path);
  std::error_code error;
  for (fs::directory_iterator entry(FolderOf(path), error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) fs::remove(*entry, error);
  }
}

absl::Status CommitModel(AtomicFile& file, const fs::path& path) {
  FOLDC_RETURN_IF_ERROR(file.Commit());
  RemoveSecondNames(path);
  return absl::OkStatus();
}

absl::StatusOr<SavedModel> CommitAlone(AtomicFile file, const fs::path& path) {
  FOLDC_RETURN_IF_ERROR(file.Flush());
  if (file.is_stream()) return SavedModel{.bytes = file.size()};
  const FolderLock lock(FolderOf(path));
  FOLDC_RETURN_IF_ERROR(CommitModel(file, path));
  return SavedModel{.bytes = file.size()};
}

// PATH.data, unless the model was loaded from another file that needs that one.
fs::path DataPathFor(const Model& model, const fs::path& path) {
  fs::path data = path.string() + ".data";
  if (model.files.empty() || IsSameEntry(model.files[0], path)) return data;
  const auto is_data = [&](const std::string& file) { return IsSameFile(file, data); };
  for (int i = 1; std::ranges::any_of(model.files, is_data); ++i) {
    data = absl::StrCat(path.string(), ".", i, ".data");
  }
  return data;
}

// Two renames are not one step. So that an earlier model never meets the new data, the new model
// first goes in referring to its data by a second name, if the file system has hard links.
absl::Status InstallInterimModel(const Model& model, const fs::path& path, AtomicFile& data_file) {
  DataFile data{.location = SecondNamePrefix(path) + UniqueText()};
  const fs::path second_name = FolderOf(path) / data.location;
  FOLDC_ASSIGN_OR_RETURN(AtomicFile interim, WriteMessage(WriteModelProto(model, &data), path));
  if (!data_file.LinkAs(second_name).ok()) return absl::OkStatus();
  absl::Status status = interim.Commit();
  if (std::error_code ignored; !status.ok()) fs::remove(second_name, ignored);
  return status;
}

absl::StatusOr<SavedModel> SaveWithData(const Model& model, const fs::path& path) {
  const fs::path data_path = DataPathFor(model, path);
  DataFile data{.location = data_path.filename().string()};
  FOLDC_ASSIGN_OR_RETURN(AtomicFile model_file, WriteMessage(WriteModelProto(model, &data), path));
  if (data.pieces.empty()) return CommitAlone(std::move(model_file), path);
  FOLDC_ASSIGN_OR_RETURN(AtomicFile data_file, WriteData(data, data_path));
  const FolderLock lock(FolderOf(path));
  if (std::error_code ignored; fs::exists(path, ignored) && fs::exists(data_path, ignored)) {
    FOLDC_RETURN_IF_ERROR(InstallInterimModel(model, path, data_file));
  }
  FOLDC_RETURN_IF_ERROR(data_file.Commit());
  FOLDC_RETURN_IF_ERROR(CommitModel(model_file, path));
  return SavedModel{.bytes = model_file.size() + data_file.size(), .data_path = data_path};
}

}  // namespace

absl::StatusOr<SavedModel> SaveModel(const Model& model, const fs::path& path,
                                     const SaveOptions& options) {
  for (size_t i = 1; i < model.files.size(); ++i) {
    if (!IsSameFile(model.files[i], path)) continue;
    return WithSubject(WithRemedy(Invalid("it holds the weights of ", Quoted(model.files[0])),
                                  "name another file"),
                       path.string());
  }
  if (path.extension() == ".onnxtxt") {
    FOLDC_ASSIGN_OR_RETURN(const std::string text, ModelText(model));
    FOLDC_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
    FOLDC_RETURN_IF_ERROR(file.Write(text));
    return CommitAlone(std::move(file), path);
  }
  const WireWriter message = WriteModelProto(model);
  if (message.size() > kLargestMessage || std::ssize(message) > options.external_data_above) {
    return SaveWithData(model, path);
  }
  FOLDC_ASSIGN_OR_RETURN(AtomicFile file, WriteMessage(message, path));
  return CommitAlone(std::move(file), path);
}

absl::StatusOr<std::string> SerializeModel(const Model& model) {
  const WireWriter message = WriteModelProto(model);
  if (message.size() > kLargestMessage) {
    return WithRemedy(Declined("the model is over 2 GB, which one message cannot hold"),
                      "save it to a file, which gets external data");
  }
  return message.Flatten();
}

absl::StatusOr<std::string> ModelText(const Model& model) {
  FOLDC_ASSIGN_OR_RETURN(const std::string proto, SerializeModel(model));
  return ProtoToText(proto);
}

}  // namespace foldc
