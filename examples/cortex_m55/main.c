/* Calls a model once, from input_0.bin and so on to output_0.bin and so on, and says how much RAM that took.
 * The build includes the model's header, and defines MODEL and ARENA_BYTES as its names. */
#include <stdalign.h>
#include <string.h>

#include "board.h"
#include "taper/firmware/firmware.h"

enum { MOST_INPUTS = 256 };

/* The inputs are not in the runtime's RAM, but where a sensor would leave them. */
__attribute__((section(".noinit.sensor"))) static struct {
  struct taper_firmware_tensor inputs[MOST_INPUTS];
  alignas(8) unsigned char data[2 << 20];
} sensor;

__attribute__((section(".noinit.arena"))) alignas(TAPER_FIRMWARE_ALIGNMENT) static unsigned char arena[ARENA_BYTES];

/* Where a board starts its NPU. */
__attribute__((weak)) void board_prepare(void) {}

/* `before`, the number and `after`, until the next call. */
static const char* text_with(const char* before, size_t number, const char* after) {
  static char text[48];
  char digits[11] = "";
  char* first = digits + sizeof digits - 1;
  do *--first = (char)('0' + number % 10);
  while (number /= 10);
  return strcat(strcat(strcpy(text, before), first), after);
}

static size_t read_inputs(void) {
  size_t count = 0, used = 0;
  for (size_t bytes; count < MOST_INPUTS; used += (bytes + 7) / 8 * 8) {
    if (!board_read_file(text_with("input_", count, ".bin"), sensor.data + used, sizeof sensor.data - used, &bytes))
      break;
    sensor.inputs[count++] = (struct taper_firmware_tensor){.data = sensor.data + used, .bytes = bytes};
  }
  return count;
}

static bool write_outputs(const struct taper_firmware* model) {
  for (size_t i = 0; i < taper_firmware_output_count(model); ++i) {
    const struct taper_firmware_tensor output = taper_firmware_output(model, i);
    if (!board_write_file(text_with("output_", i, ".bin"), output.data, output.bytes)) return false;
  }
  return true;
}

static int fail(const char* message) {
  board_print(message);
  board_print("\n");
  return 1;
}

int main(void) {
  struct taper_firmware* model;
  struct taper_firmware_error error;
  board_prepare();
  if (taper_firmware_load(&MODEL, arena, sizeof arena, &model, &error) != TAPER_FIRMWARE_OK) return fail(error.message);
  if (taper_firmware_run(model, NULL, sensor.inputs, read_inputs(), &error) != TAPER_FIRMWARE_OK)
    return fail(error.message);
  if (!write_outputs(model)) return fail("cannot write the outputs");

  board_print(text_with("arena: ", sizeof arena, " bytes\n"));
  board_print(text_with("stack: ", board_stack_used(), " bytes\n"));
  board_print(text_with("written past the arena: ", board_bytes_written_past_arena(), " bytes\n"));
  return 0;
}
