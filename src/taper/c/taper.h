/* Taper's C interface: load a .pte program, bind its inputs, run it and read its outputs.
 *
 * It is stable in source and in binary form. Later releases only add functions, constants, and fields at the end of a
 * struct. A function that can fail returns a taper_status, and then sets what it would have given to NULL.
 *
 * One thread uses a session and its methods at a time. Give each further thread a taper_clone.
 */
#ifndef TAPER_C_TAPER_H
#define TAPER_C_TAPER_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define TAPER_API __attribute__((visibility("default")))
#else
#define TAPER_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using) */

typedef int32_t taper_status;
enum {
  TAPER_OK = 0,
  TAPER_FAILED = 1,     /* A file or an input was refused, or the work failed. */
  TAPER_WRONG_USAGE = 2 /* The call itself is wrong: a NULL pointer, an index out of range, an input left unbound. */
};

/* The numbers are those of the .pte format. */
typedef int32_t taper_dtype;
enum {
  TAPER_UINT8 = 0,
  TAPER_INT8 = 1,
  TAPER_INT16 = 2,
  TAPER_INT32 = 3,
  TAPER_INT64 = 4,
  TAPER_FLOAT16 = 5,
  TAPER_FLOAT32 = 6,
  TAPER_FLOAT64 = 7,
  TAPER_BOOL = 11,
  TAPER_BFLOAT16 = 15,
  TAPER_UINT16 = 27,
  TAPER_UINT32 = 28,
  TAPER_UINT64 = 29
};

/* A loaded program, with its own working memory and mutable buffers. */
typedef struct taper_session taper_session;
/* One entry point of a session, which owns it. */
typedef struct taper_method taper_method;

/* Zero is the default of every field but the first: taper_options options = {.struct_size = sizeof options}; */
typedef struct taper_options {
  size_t struct_size;
  /* How many threads compute one run, counting the caller's. 0 means the cores that the process may use. */
  size_t threads;
  /* The paths of .ptd files, with the weights that the program keeps outside itself. */
  const char* const* data_files;
  size_t data_file_count;
  /* The most bytes that a session and its clones may allocate. 0 means all that the process may use. */
  size_t memory_limit;
} taper_options;

/* What a method takes or gives. It lives as long as the session. */
typedef struct taper_port {
  const char* name;
  /* For people: "float32[s0, 3]". */
  const char* type;
  taper_dtype dtype;
  /* Not 0 if `sizes` is only one of the shapes that it may have. */
  int32_t dynamic;
  size_t rank;
  const int64_t* sizes;
} taper_port;

/* A dense, row-major result. A number has rank 0. It lives until the session is next run, reset or freed. */
typedef struct taper_tensor {
  taper_dtype dtype;
  size_t rank;
  const int64_t* sizes;
  const void* data;
  size_t bytes;
} taper_tensor;

/* NOLINTEND(modernize-use-using) */

/* The library's release, such as "0.1.0". */
TAPER_API const char* taper_version(void);
/* The message of this thread's last failure, or "". It lives until the thread's next failure. */
TAPER_API const char* taper_last_error(void);

/* Maps and checks a file. `options` may be NULL. */
TAPER_API taper_status taper_load_file(const char* path, const taper_options* options, taper_session** session);
/* `data` must stay as it is until the session and all its clones are freed. It is used in place if it starts on a
 * multiple of 16, and is otherwise copied. */
TAPER_API taper_status taper_load_memory(const void* data, size_t bytes, const taper_options* options,
                                         taper_session** session);
/* Another session that shares this one's weights. Its buffers start from their initial values, and its inputs are
 * unbound. Any thread may call this, even while another runs `session`. Either session may be freed first. */
TAPER_API taper_status taper_clone(const taper_session* session, taper_session** clone);
/* NULL is allowed. */
TAPER_API void taper_free(taper_session* session);
/* Gives every mutable buffer its initial value again. */
TAPER_API taper_status taper_reset_state(taper_session* session);

/* A NULL name means "forward", or else the only method. */
TAPER_API taper_status taper_find_method(taper_session* session, const char* name, taper_method** method);

/* These cannot fail. They give 0 or NULL for a NULL handle, and NULL for an index out of range. */
TAPER_API size_t taper_method_count(const taper_session* session);
TAPER_API const char* taper_method_name(const taper_session* session, size_t index);
TAPER_API size_t taper_input_count(const taper_method* method);
TAPER_API size_t taper_output_count(const taper_method* method);
TAPER_API const taper_port* taper_input_port(const taper_method* method, size_t index);
TAPER_API const taper_port* taper_output_port(const taper_method* method, size_t index);

/* Makes every later run read an input from `data`, which is dense, row-major, aligned for its dtype and exactly `bytes`
 * long. It is not copied now and is never written. Keep it alive during a run and while you read the results.
 * It may be a result of the session's last run. After a failure the input is unbound. */
TAPER_API taper_status taper_bind_input(taper_method* method, size_t index, taper_dtype dtype, size_t rank,
                                        const int64_t* sizes, const void* data, size_t bytes);
/* Checks the bound inputs against the model, and runs. A failure leaves the session usable. */
TAPER_API taper_status taper_run(taper_method* method);
/* `method` must be the last of its session that ran, and must have succeeded. */
TAPER_API taper_status taper_get_output(const taper_method* method, size_t index, const taper_tensor** output);
/* Likewise the new value of input `index`, which the model changed in place. It gives NULL if the model does not. */
TAPER_API taper_status taper_get_updated_input(const taper_method* method, size_t index, const taper_tensor** value);

#ifdef __cplusplus
}
#endif

#endif
