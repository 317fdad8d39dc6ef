/* Uses the whole of the firmware API on the host, with the two methods that test_firmware.py exports. */
#include <stdalign.h>
#include <stdio.h>

#include "model_pte.h"
#include "taper/firmware/firmware.h"

static alignas(TAPER_FIRMWARE_ALIGNMENT) unsigned char arena[MODEL_ARENA_BYTES];
static struct taper_firmware* model;
static struct taper_firmware_error error;

static void load(unsigned char* start, size_t bytes) {
  const int status = taper_firmware_load(&model_model, start, bytes, &model, &error);
  printf("%d %s\n", status, error.message);
}

static void call(const char* method, size_t count, int64_t size, size_t bytes) {
  static const float numbers[] = {1, 2, 3, 4, 5};
  const struct taper_firmware_tensor input = {numbers, bytes, size > 0 ? &size : NULL, 1};
  const int status = taper_firmware_run(model, method, &input, count, &error);
  const struct taper_firmware_tensor output = taper_firmware_output(model, 0);
  printf("%d %s", status, error.message);
  for (int64_t i = 0; taper_firmware_output_count(model) > 0 && i < output.sizes[0]; ++i)
    printf("[%g]", ((const float*)output.data)[i]);
  printf("\n");
}

int main(void) {
  load(arena, sizeof arena - 1);
  load(arena + 4, sizeof arena - 4);
  load(arena, sizeof arena);
  call(NULL, 1, 0, MODEL_METHOD_0_INPUT_0_BYTES);
  call("add", 1, 0, MODEL_METHOD_0_INPUT_0_BYTES);
  call("scale", 1, 3, 12);
  taper_firmware_reset(model);
  call("scale", 1, 0, MODEL_METHOD_1_INPUT_0_BYTES);
  call("scale", 1, 5, 20);
  call("scale", 1, 3, 8);
  call("scale", 0, 3, 12);
  call("other", 1, 3, 12);
  taper_firmware_unload(model);
  return 0;
}
