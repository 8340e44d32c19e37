// Builds each program that a line of standard input names, as PATH, a tab and the options. Prints
// for each kernel its name, the work-items that it allows and its private bytes, and then "end".
#include <CL/cl.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static char source[1 << 24];

// The stand-in kernel has no fences, and Mesa waits for one when it uploads a kernel's tables.
int drmSyncobjExportSyncFile(int device, unsigned object, int* file) {
  *file = open("/dev/null", O_RDONLY);
  return 0;
}
int drmSyncobjImportSyncFile(int device, unsigned object, int file) { return 0; }

static void Describe(cl_kernel kernel, cl_device_id device) {
  char name[256];
  size_t items = 0;
  cl_ulong bytes = 0;
  clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL);
  clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof(items), &items, NULL);
  clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof(bytes), &bytes, NULL);
  printf("kernel %s %zu %llu\n", name, items, (unsigned long long)bytes);
  clReleaseKernel(kernel);
}

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL) != CL_SUCCESS) {
    fputs("Mesa offers no GPU\n", stderr);
    return 1;
  }
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  for (char line[8192]; fgets(line, sizeof(line), stdin) != NULL;) {
    FILE* file = fopen(strtok(line, "\t"), "r");
    if (file == NULL) return 1;
    const size_t size = fread(source, 1, sizeof(source), file);
    fclose(file);
    const char* text = source;
    cl_program program = clCreateProgramWithSource(context, 1, &text, &size, NULL);
    cl_kernel kernels[64];
    cl_uint count = 0;
    if (clBuildProgram(program, 1, &device, strtok(NULL, "\n"), NULL, NULL) == CL_SUCCESS) {
      clCreateKernelsInProgram(program, 64, kernels, &count);
    } else if (clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof(source), source,
                                     NULL) == CL_SUCCESS) {
      fputs(source, stderr);
    }
    for (cl_uint i = 0; i < count; ++i) Describe(kernels[i], device);
    clReleaseProgram(program);
    puts("end");
    fflush(stdout);
  }
  return 0;
}
