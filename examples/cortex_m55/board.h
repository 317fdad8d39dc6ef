/* What the example asks of its board. Files and text go to the host, by semihosting. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stddef.h>

void board_print(const char* text);
__attribute__((noreturn)) void board_exit(int status);

/* False if there is no such file, or it has more bytes than `room`. */
bool board_read_file(const char* name, void* into, size_t room, size_t* bytes);
bool board_write_file(const char* name, const void* data, size_t bytes);

/* Start-up paints the RAM, and these count what has been written over since. */
size_t board_stack_used(void);
size_t board_bytes_written_past_arena(void);

#endif
