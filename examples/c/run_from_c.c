/* Runs a program of one float32 input on the numbers of standard input, and prints its first output.
 *
 *   run_from_c PROGRAM.pte < NUMBERS
 */
#include <stdio.h>
#include <stdlib.h>
#include <taper/c/taper.h>

static void stop(const char* message) {
  fprintf(stderr, "run_from_c: %s\n", message);
  exit(1);
}

static void check(taper_status status) {
  if (status != TAPER_OK) stop(taper_last_error());
}

int main(int argc, char** argv) {
  if (argc != 2) stop("usage: run_from_c PROGRAM.pte < NUMBERS");

  const taper_options options = {.struct_size = sizeof options, .threads = 2};
  taper_session* session;
  taper_method* method;
  check(taper_load_file(argv[1], &options, &session));
  check(taper_find_method(session, NULL, &method));

  const taper_port* port = taper_input_port(method, 0);
  if (port == NULL) stop("the program takes no input");
  size_t count = 1;
  for (size_t axis = 0; axis < port->rank; ++axis) count *= (size_t)port->sizes[axis];
  float* input = calloc(count, sizeof *input);
  if (input == NULL) stop("there is no memory for the input");
  for (size_t i = 0; i < count; ++i) {
    if (scanf("%f", &input[i]) != 1) stop("standard input has too few numbers");
  }

  const taper_tensor* output;
  check(taper_bind_input(method, 0, TAPER_FLOAT32, port->rank, port->sizes, input, count * sizeof *input));
  check(taper_run(method));
  check(taper_get_output(method, 0, &output));
  if (output->dtype != TAPER_FLOAT32) stop("the output is not float32");
  const float* numbers = output->data;
  for (size_t i = 0; i < output->bytes / sizeof *numbers; ++i) printf("%.9g\n", numbers[i]);

  taper_free(session);
  free(input);
  return 0;
}
