#include "compiler/io/file_kind.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "compiler/base/status.h"
#include "compiler/onnx/wire.h"

namespace foldc {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUnpack = "unpack it and name the .onnx file inside";
constexpr std::string_view kFromTorch = "export the model with torch.onnx.export";
constexpr std::string_view kFromTensorFlow = "convert it with tf2onnx";
constexpr std::string_view kExport = "export the model to ONNX from its framework";
constexpr size_t kHeadBytes = 4096;

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view what;
  std::string_view remedy;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "version https://git-lfs", "a Git LFS pointer", "run `git lfs pull`"},
    {0, "PK\x03\x04", "a ZIP archive", kUnpack},
    {0, "\x1f\x8b", "a gzip archive", kUnpack},
    {0, "BZh", "a bzip2 archive", kUnpack},
    {0, "\xfd\x37zXZ", "an xz archive", kUnpack},
    {0, "\x28\xb5\x2f\xfd", "a Zstandard archive", kUnpack},
    {0, "7z\xbc\xaf", "a 7-Zip archive", kUnpack},
    {0, "Rar!", "a RAR archive", kUnpack},
    {257, "ustar\0"sv, "a tar archive", kUnpack},
    {257, "ustar  \0"sv, "a tar archive", kUnpack},
    {0, "\x80\x02", "a PyTorch checkpoint or another Python pickle", kFromTorch},
    {0, "\x80\x03", "a Python pickle", kExport},
    {0, "\x80\x04", "a Python pickle", kExport},
    {0, "\x80\x05", "a Python pickle", kExport},
    {0, "\x89HDF", "a Keras or other HDF5 file", kFromTensorFlow},
    {4, "TFL3", "a TensorFlow Lite model", kFromTensorFlow},
    {4, "ORTM", "a model in ONNX Runtime's .ort format",
     "use the .onnx file that it was made from"},
    {0, "FOLDCBIN", "a compiled .foldc file", "use the .onnx file that it was made from"},
    {0, "GGUF", "a GGUF model", kExport},
    {5, "\0\0\0{\""sv, "a safetensors file of weights", kExport},
    {0, "\x93NUMPY", "a NumPy array", "name the model first, and give arrays to --input"},
});

absl::Status IsInstead(std::string_view what, std::string_view remedy) {
  return WithRemedy(Invalid("it is ", what, ", not an ONNX model"), remedy);
}

// A GraphDef is a list of nodes in field 1; a SavedModel has version 1 there, then meta graphs.
bool IsTensorFlow(std::string_view content) {
  if (content.starts_with("\x08\x01\x12")) {
    return absl::StrContains(content.substr(0, kHeadBytes), "dtype");
  }
  WireReader reader(content);
  return content.starts_with('\n') && reader.Next() && reader.Text().starts_with('\n') &&
         !TextField(reader.Text(), 2).empty();
}

}  // namespace

absl::Status RefuseOtherFormats(std::string_view content) {
  if (content.empty()) return IsInstead("an empty file", "download or export the model again");
  const std::string_view head = content.substr(0, kHeadBytes);
  if (head.starts_with("PK") && absl::StrContains(head, "data.pkl")) {
    return IsInstead("a PyTorch checkpoint", kFromTorch);
  }
  for (const Signature& signature : kSignatures) {
    if (head.size() > signature.offset &&
        head.substr(signature.offset).starts_with(signature.magic)) {
      return IsInstead(signature.what, signature.remedy);
    }
  }
  const std::string_view text =
      absl::StripLeadingAsciiWhitespace(absl::StripPrefix(head, "\xef\xbb\xbf"));
  for (const std::string_view tag : {"<!doctype", "<html", "<head", "<body", "<!--", "<?xml"}) {
    if (absl::StartsWithIgnoreCase(text, tag)) {
      return IsInstead("an HTML or XML page", "download the file itself, not the page about it");
    }
  }
  if (IsTensorFlow(content)) return IsInstead("a TensorFlow model", kFromTensorFlow);
  if (text.starts_with('{') && LooksLikeText(head)) return IsInstead("a JSON file", kExport);
  return absl::OkStatus();
}

bool LooksLikeText(std::string_view content) {
  return std::ranges::none_of(content.substr(0, kHeadBytes), [](unsigned char letter) {
    return absl::ascii_iscntrl(letter) && !absl::ascii_isspace(letter);
  });
}

}  // namespace foldc
