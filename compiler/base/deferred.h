// Weights that are worked out from others only as they are saved, a piece at a time, so that they
// never take memory. To other code they are ordinary bytes: they have addresses that no memory
// backs, and the first read from one computes them all. That takes a handler for SIGSEGV, so only a
// program turns it on, not a library. System calls do not count as reads: give those a CopyOut.
#ifndef FOLDC_COMPILER_BASE_DEFERRED_H_
#define FOLDC_COMPILER_BASE_DEFERRED_H_

#include <functional>
#include <optional>
#include <span>

#include "compiler/base/bytes.h"

namespace foldc {

// Fills `out`, which may lie at any address, with the bytes from `offset` on. It is asked for whole
// elements only, and by several threads at once.
using Recipe = std::function<void(size_t offset, std::span<std::byte> out)>;

void AllowDeferring();

// Whether that is allowed, and worth it for as many bytes as `source` has.
bool ShouldDeferFrom(const Bytes& source);

// As many bytes as `source`, which `recipe` reads and which it keeps alive. Nothing if the process
// has no addresses left.
std::optional<Bytes> Defer(const Bytes& source, size_t element_size, Recipe recipe);

bool IsDeferred(const Bytes& bytes);

// Copies any bytes, and makes neither deferred nor mapped ones resident.
void CopyOut(const Bytes& bytes, std::byte* to);

// For ReleasePages.
void ReleaseDeferred(const Bytes& bytes);

}  // namespace foldc

#endif  // FOLDC_COMPILER_BASE_DEFERRED_H_
