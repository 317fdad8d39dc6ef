/* The runtime for firmware: runs what `taper compile --emit-c` wrote, in one block of the caller's memory, with no
 * heap, exceptions or operating system. docs/microcontrollers.md is its manual. */
#ifndef TAPER_FIRMWARE_H
#define TAPER_FIRMWARE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An arena starts on a multiple of this. */
#define TAPER_FIRMWARE_ALIGNMENT 64

/* A program, and the code that it needs. Only generated code fills one in. Each list ends with null. */
struct taper_firmware_model {
  const unsigned char* program;
  size_t program_bytes;
  const struct taper_kernel* const* kernels;
  const struct taper_cortex_m_kernel* const* cortex_m_kernels;
  const struct taper_firmware_backend* const* backends;
};

/* A loaded model. It lies in its arena, and one thread or interrupt uses it at a time. */
struct taper_firmware;

enum taper_firmware_status {
  TAPER_FIRMWARE_OK,
  TAPER_FIRMWARE_INVALID_PROGRAM,
  TAPER_FIRMWARE_INVALID_ARGUMENT,
  TAPER_FIRMWARE_UNSUPPORTED,
  TAPER_FIRMWARE_OUT_OF_MEMORY
};

/* What went wrong, as a C string. A function that takes one may be given null instead. */
struct taper_firmware_error {
  char message[256];
};

/* Dense, row-major elements of the dtype that the model has there. The generated header lists those. */
struct taper_firmware_tensor {
  const void* data;
  size_t bytes;
  /* For an input, null means the model's own shape, which for a dynamic one is its largest. */
  const int64_t* sizes;
  size_t rank;
};

/* Verifies the program and prepares it in the arena. A call needs no more memory, but for the stack. */
enum taper_firmware_status taper_firmware_load(const struct taper_firmware_model* model, void* arena,
                                               size_t arena_bytes, struct taper_firmware** loaded,
                                               struct taper_firmware_error* error);

/* Checks the inputs and calls a method; null names the first. The inputs are not written, and must last as long as the
 * outputs are read. */
enum taper_firmware_status taper_firmware_run(struct taper_firmware* loaded, const char* method,
                                              const struct taper_firmware_tensor* inputs, size_t input_count,
                                              struct taper_firmware_error* error);

/* The results of the last call, until the next. There are none after a failed one, and past the last all fields are 0.
 */
size_t taper_firmware_output_count(const struct taper_firmware* loaded);
struct taper_firmware_tensor taper_firmware_output(const struct taper_firmware* loaded, size_t index);

/* Gives the model's mutable buffers their initial values again. */
void taper_firmware_reset(struct taper_firmware* loaded);

/* Lets an NPU's driver forget the model. The arena is then free for other use. */
void taper_firmware_unload(struct taper_firmware* loaded);

/* The memory that models which are loaded afterwards give an Ethos-U. Both start on a multiple of 16. Only Vela's
 * Dedicated_Sram modes use the fast one. */
void taper_firmware_set_ethos_u_memory(void* scratch, size_t scratch_bytes, void* fast_scratch,
                                       size_t fast_scratch_bytes);

#ifdef __cplusplus
}
#endif

#endif
