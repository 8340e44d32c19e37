// Program binaries on disk. Nothing here fails: a damaged entry is missing, and one that cannot be
// written is skipped.
#ifndef FOLDC_RUNTIME_OPENCL_BINARY_CACHE_H_
#define FOLDC_RUNTIME_OPENCL_BINARY_CACHE_H_

#include <string>

namespace foldc::runtime {

// $FOLDC_CACHE_DIR if it is set, else foldc/ in the user's cache folder. Empty for none.
std::string DefaultCacheFolder();

// `key` is all that the binary depends on. The result is empty if there is none.
std::string LoadBinary(const std::string& folder, const std::string& key);

// Also removes the oldest entries past 1 GB.
void StoreBinary(const std::string& folder, const std::string& key, const std::string& binary);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_BINARY_CACHE_H_
