// Notices when another program rewrites a file that is mapped. It is for a whole process, so only a
// program turns it on, not a library.
#ifndef FOLDC_COMPILER_BASE_FILE_WATCH_H_
#define FOLDC_COMPILER_BASE_FILE_WATCH_H_

#include <sys/stat.h>

#include <filesystem>

#include "absl/status/status.h"

namespace foldc {

// From now on, touching what a mapped file has lost prints an error and exits with 1.
void WatchMappedFiles();

// Fails if a file was written to while it was mapped, so that what was read may be a mixture.
absl::Status CheckMappedFiles();

// For MapFile. The first returns null unless files are watched.
struct WatchedFile;
WatchedFile* BeginWatch(const std::filesystem::path& path, const struct stat& about,
                        const void* start);
void EndWatch(WatchedFile* file);

}  // namespace foldc

#endif  // FOLDC_COMPILER_BASE_FILE_WATCH_H_
