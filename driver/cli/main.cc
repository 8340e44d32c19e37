#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "driver/cli/command.h"

namespace {

// A graph is many small blocks, and faulting their pages in one by one takes a fifth of a run.
void StartHeapInHugePages() {
  constexpr int kHeapBytes = 64 << 20;
  constexpr int kLargestFromHeap = 4 << 20;
  constexpr int kUsualPadding = 128 << 10;
  // NOLINTBEGIN(concurrency-mt-unsafe)
  mallopt(M_MMAP_THRESHOLD, 2 * kLargestFromHeap);
  mallopt(M_TRIM_THRESHOLD, 2 * kHeapBytes);
  mallopt(M_TOP_PAD, kHeapBytes);
  void* const end_so_far = sbrk(0);
  void* volatile block = std::malloc(kLargestFromHeap);  // Makes the heap grow.
  std::free(block);
  mallopt(M_TOP_PAD, kUsualPadding);
  // NOLINTEND(concurrency-mt-unsafe)
  madvise(end_so_far, static_cast<char*>(sbrk(0)) - static_cast<char*>(end_so_far), MADV_HUGEPAGE);
}

}  // namespace

int main(int argc, char** argv) {
  StartHeapInHugePages();
  return foldc::cli::RunCommandLine(std::vector<std::string>(argv + 1, argv + argc));
}
