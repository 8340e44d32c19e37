// Program binaries on disk. Nothing here fails: a damaged entry is missing, and one that cannot be
// written is skipped.
#ifndef FOLDC_RUNTIME_OPENCL_BINARY_CACHE_H_
#define FOLDC_RUNTIME_OPENCL_BINARY_CACHE_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace foldc::runtime {

// $FOLDC_CACHE_DIR if it is set, else foldc/ in the user's cache folder. Empty for none.
std::string DefaultCacheFolder();

// `key` is all that the binary depends on. The result is empty if there is none.
std::string LoadBinary(const std::string& folder, const std::string& key);

// Also removes the oldest entries past 1 GB.
void StoreBinary(const std::string& folder, const std::string& key, const std::string& binary);

// Keeps the newest files with this extension that fit `most_bytes` together. Stops at a file that
// it cannot read.
void TrimCache(const std::string& folder, std::string_view extension, uintmax_t most_bytes);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_BINARY_CACHE_H_
