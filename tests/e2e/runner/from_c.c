// The C API of two_models.cc's models. Returns the line of the first failed expectation, or 0.
#include <string.h>

#include "counter.h"
#include "scale.h"

int UseFromC(void) {
  foldc_scale_port port;
  if (foldc_scale_shape_set_count() != 2 || foldc_counter_input_count() != 2) return __LINE__;
  if (foldc_scale_get_output(1, 0, &port) != 0 || strcmp(port.name, "y") != 0) return __LINE__;
  if (port.type != 1 || port.rank != 2 || port.dims[0] != 2 || port.bytes != 24) return __LINE__;
  if (foldc_scale_get_input(0, 1, &port) == 0) return __LINE__;

  foldc_scale_options options = {.struct_size = sizeof(options), .weights_path = "missing"};
  if (foldc_scale_create(&options) != NULL) return __LINE__;
  if (strstr(foldc_scale_last_error(), "missing") == NULL) return __LINE__;

  foldc_scale_model* model = foldc_scale_create(NULL);
  const float x[3] = {2, 2, 2};
  float y[3];
  const void* inputs[] = {x};
  void* outputs[] = {y};
  const size_t bytes[] = {sizeof(x)};
  if (foldc_scale_run(model, SIZE_MAX, inputs, bytes, outputs, bytes) != 0) return __LINE__;
  if (y[0] != 2 || y[2] != 6) return __LINE__;
  if (foldc_scale_run(model, 1, inputs, bytes, outputs, bytes) == 0) return __LINE__;
  foldc_scale_destroy(model);
  return 0;
}
