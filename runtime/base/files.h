#ifndef FOLDC_RUNTIME_BASE_FILES_H_
#define FOLDC_RUNTIME_BASE_FILES_H_

#include <string>
#include <string_view>
#include <vector>

namespace foldc::runtime {

// A whole file: mapped where the system can, else read. Errors do not name the file.
class FileContent {
 public:
  explicit FileContent(const std::string& path);
  FileContent(const FileContent&) = delete;
  FileContent& operator=(const FileContent&) = delete;
  ~FileContent();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
  std::string buffer_;
  void* mapping_ = nullptr;
};

// The file appears whole or not at all, also when several processes write it.
void ReplaceFile(const std::string& path, const std::vector<std::string_view>& parts);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_BASE_FILES_H_
