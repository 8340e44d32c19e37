/* Runs a model of one float[n,2] input and one float output, and prints what it is told. */
#include <foldc/runtime.h>
#include <stdio.h>

static void Expect(foldcrt_status status, foldcrt_status expected) {
  if (status != FOLDCRT_OK) printf("%s\n", foldcrt_error());
  if (status != expected) printf("unexpected status %d\n", (int)status);
}

int main(int argc, char** argv) {
  foldcrt_model* model = NULL;
  foldcrt_execution* execution = NULL;
  const float x[] = {1, 2, 3, 4, 5, 6};
  const int64_t shape[] = {3, 2};
  foldcrt_tensor input = {x, sizeof(x), shape, 2, 1};
  foldcrt_tensor output;
  float y[6];
  void* destinations[1];
  destinations[0] = y;

  if (argc != 2 || foldcrt_open(argv[1], NULL, &model) != FOLDCRT_OK) {
    fprintf(stderr, "%s\n", foldcrt_error());
    return 1;
  }
  printf("%s -> %s\n", foldcrt_get_info(model)->inputs[0].name,
         foldcrt_get_info(model)->outputs[0].name);
  Expect(foldcrt_create_execution(model, &execution), FOLDCRT_OK);
  foldcrt_close(model);

  Expect(foldcrt_read(execution, destinations), FOLDCRT_INVALID_ARGUMENT);
  input.bytes = 8;
  Expect(foldcrt_run(execution, &input, &output), FOLDCRT_INVALID_ARGUMENT);
  input.bytes = sizeof(x);
  Expect(foldcrt_run(execution, &input, &output), FOLDCRT_OK);
  if (output.bytes > sizeof(y)) return 1;
  Expect(foldcrt_read(execution, destinations), FOLDCRT_OK);
  printf("[%d,%d] %g %g\n", (int)output.shape[0], (int)output.shape[1], y[0], y[5]);
  foldcrt_destroy_execution(execution);
  return 0;
}
