/* libfoldc_runtime: runs a .foldc file on OpenCL. It needs only the C library, and opens the
 * system's OpenCL loader when a model is opened.
 *
 *   foldcrt_model* model;
 *   foldcrt_execution* execution;
 *   if (foldcrt_open("net.foldc", NULL, &model) != FOLDCRT_OK) puts(foldcrt_error());
 *   foldcrt_create_execution(model, &execution);
 *   foldcrt_run(execution, inputs, outputs);   // Tells each output's shape and bytes.
 *   foldcrt_read(execution, destinations);     // Waits, and copies the outputs.
 *
 * Any number of threads may use a model at once, each through an execution of its own. */
#ifndef FOLDC_RUNTIME_H_
#define FOLDC_RUNTIME_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming,performance-enum-size,modernize-*): this is C. */

/* The built kernels and the weights, on one device. */
typedef struct foldcrt_model foldcrt_model;
/* A queue, scratch memory and state, for one thread at a time. */
typedef struct foldcrt_execution foldcrt_execution;

typedef enum foldcrt_status {
  FOLDCRT_OK = 0,
  FOLDCRT_FAILED = 1,
  FOLDCRT_INVALID_ARGUMENT = 2 /* The call is at fault, not the model or the device. */
} foldcrt_status;

/* Zeros are the defaults. */
typedef struct foldcrt_options {
  size_t size;   /* sizeof(foldcrt_options), so that later versions can add to it. */
  size_t device; /* As `foldc devices` numbers them; 0 is the best. */
  /* Keeps built kernels and compiled ONNX models. "" for none; by default $FOLDC_CACHE_DIR, else
   * foldc in the user's cache folder. */
  const char* cache_folder;
  /* For an ONNX model: the foldc program, by default $FOLDC_PROGRAM or the one installed with this
   * library, and a list of flags for `foldc compile` that ends with NULL. */
  const char* program;
  const char* const* flags;
  int show_progress; /* Of a long start, if standard error is a terminal. */
} foldcrt_options;

typedef struct foldcrt_port {
  const char* name;
  int32_t type;                  /* ONNX's TensorProto.DataType: 1 is float, 7 is int64. */
  int32_t rank;                  /* -1 if it is unknown. */
  const int64_t* shape;          /* -1 where a size is free. */
  const char* const* size_names; /* For each axis; "" if it has none. */
} foldcrt_port;

typedef struct foldcrt_entry {
  const char* key;
  const char* value;
} foldcrt_entry;

typedef struct foldcrt_info {
  /* Without those that are state. */
  size_t input_count;
  const foldcrt_port* inputs;
  size_t output_count;
  const foldcrt_port* outputs;
  /* Inputs of the ONNX model that are taken at their initializers. */
  size_t default_count;
  const foldcrt_port* defaults;
  /* "producer_name", "domain", "model_version", "doc_string", "graph_name", "graph_doc_string" */
  size_t property_count;
  const foldcrt_entry* properties;
  size_t metadata_count;
  const foldcrt_entry* metadata;
  const char* device;
  const char* note; /* What makes the model slower than it might be; "" if nothing does. */
  int has_state;
} foldcrt_info;

/* Dense and row-major. */
typedef struct foldcrt_tensor {
  const void* data;
  size_t bytes;
  const int64_t* shape;
  int32_t rank;
  int32_t type;
} foldcrt_tensor;

/* Why this thread's latest failed call failed. */
const char* foldcrt_error(void);

/* Opens a .foldc file, or an ONNX model, which the foldc program compiles unless the cache has it.
 * `options` may be NULL. The file or the bytes are not needed afterwards. */
foldcrt_status foldcrt_open(const char* path, const foldcrt_options* options,
                            foldcrt_model** model);
foldcrt_status foldcrt_open_memory(const void* bytes, size_t size, const foldcrt_options* options,
                                   foldcrt_model** model);
/* Its executions stay usable. */
void foldcrt_close(foldcrt_model* model);
/* Valid until the model is closed. */
const foldcrt_info* foldcrt_get_info(const foldcrt_model* model);

foldcrt_status foldcrt_create_execution(const foldcrt_model* model, foldcrt_execution** execution);
void foldcrt_destroy_execution(foldcrt_execution* execution);

/* Starts a call on `inputs`, whose data must last until foldcrt_read has returned. Sets all but the
 * data of `outputs`; their shapes are valid until the next call. Both are in foldcrt_info's order.
 */
foldcrt_status foldcrt_run(foldcrt_execution* execution, const foldcrt_tensor* inputs,
                           foldcrt_tensor* outputs);
/* Waits for the call, and copies each output to its destination, unless that or the list is NULL.
 */
foldcrt_status foldcrt_read(foldcrt_execution* execution, void* const* destinations);

/* For a model that was compiled with --state. A length counts positions, such as tokens. */
foldcrt_status foldcrt_reset_state(foldcrt_execution* execution);
foldcrt_status foldcrt_get_state_length(foldcrt_execution* execution, int64_t* length);
foldcrt_status foldcrt_rewind_state(foldcrt_execution* execution, int64_t length);

/* The device memory in use: the weights, which a model's executions share, and this execution's
 * activations, inputs, outputs and state. */
foldcrt_status foldcrt_get_device_bytes(foldcrt_execution* execution, uint64_t* weights,
                                        uint64_t* own);

/* The next call's random operators start from `seed`. Each call advances it. */
foldcrt_status foldcrt_set_seed(foldcrt_execution* execution, uint64_t seed);

/* NOLINTEND(readability-identifier-naming,performance-enum-size,modernize-*) */

#ifdef __cplusplus
}
#endif

#endif /* FOLDC_RUNTIME_H_ */
