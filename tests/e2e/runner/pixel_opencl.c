// Acts as the libOpenCL-pixel.so of Google's phones, which exports no OpenCL function.
#include <dlfcn.h>
#include <stddef.h>

static void* real = NULL;

void enableOpenCL(void) { real = dlopen(REAL_LOADER, RTLD_NOW); }
void* loadOpenCLPointer(const char* name) { return real == NULL ? NULL : dlsym(real, name); }
