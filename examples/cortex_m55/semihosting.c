/* Input and output through a debugger, or through QEMU. */
#include <stdint.h>
#include <string.h>

#include "board.h"

enum Operation { OPEN = 0x01, CLOSE = 0x02, PRINT = 0x04, WRITE = 0x05, READ = 0x06, LENGTH = 0x0C, EXIT = 0x20 };
enum Mode { READ_BINARY = 1, WRITE_BINARY = 5 };
enum { APPLICATION_EXIT = 0x20026 };

static intptr_t call(enum Operation operation, const void* arguments) {
  register intptr_t r0 __asm("r0") = operation;
  register const void* r1 __asm("r1") = arguments;
  __asm volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static intptr_t open_file(const char* name, enum Mode mode) {
  return call(OPEN, (uintptr_t[]){(uintptr_t)name, mode, strlen(name)});
}

/* Whether all the bytes moved. */
static bool transfer(enum Operation operation, intptr_t file, const void* data, size_t bytes) {
  return bytes == 0 || call(operation, (uintptr_t[]){(uintptr_t)file, (uintptr_t)data, bytes}) == 0;
}

void board_print(const char* text) { call(PRINT, text); }

void board_exit(int status) {
  for (;;) call(EXIT, (uintptr_t[]){APPLICATION_EXIT, (uintptr_t)status});
}

bool board_read_file(const char* name, void* into, size_t room, size_t* bytes) {
  const intptr_t file = open_file(name, READ_BINARY);
  if (file < 0) return false;
  *bytes = (size_t)call(LENGTH, &file);
  const bool done = *bytes <= room && transfer(READ, file, into, *bytes);
  return call(CLOSE, &file) == 0 && done;
}

bool board_write_file(const char* name, const void* data, size_t bytes) {
  const intptr_t file = open_file(name, WRITE_BINARY);
  if (file < 0) return false;
  const bool done = transfer(WRITE, file, data, bytes);
  return call(CLOSE, &file) == 0 && done;
}
