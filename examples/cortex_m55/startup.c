/* From reset to main. */
#include <stdint.h>
#include <string.h>

#include "board.h"

/* From the linker script. */
extern unsigned char stack_limit[], stack_top[], data_start[], data_end[], data_in_flash[], bss_start[], bss_end[],
    arena_end[], ram_end[];

enum { PAINT = 0xA5 };

int main(void);

static void fault(void) {
  board_print("the processor faulted\n");
  board_exit(2);
}

__attribute__((noreturn, noinline)) static void start(void) {
  unsigned char* stack_pointer;
  __asm volatile("mov %0, sp" : "=r"(stack_pointer));
  for (volatile unsigned char* byte = stack_limit; byte < stack_pointer; ++byte) *byte = PAINT;
  memset(bss_end, PAINT, (size_t)(ram_end - bss_end));
  memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  board_exit(main());
}

/* No code may touch a vector register before this has switched them on. */
__attribute__((noreturn)) void reset(void) {
  volatile uint32_t* const configuration = (uint32_t*)0xE000ED14;
  volatile uint32_t* const coprocessor_access = (uint32_t*)0xE000ED88;
  *configuration |= 1U << 19;        /* The cache of low-overhead loops. */
  *coprocessor_access |= 0xFU << 20; /* The floating-point unit, and Helium. */
  __asm volatile("msr msplim, %0\n dsb\n isb" : : "r"(stack_limit) : "memory");
  start();
}

/* Every fault escalates to a hard fault, since no other is enabled. */
__attribute__((section(".vectors"), used)) static const struct {
  void* stack;
  void (*reset)(void), (*non_maskable_interrupt)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};

size_t board_stack_used(void) {
  const unsigned char* deepest = stack_limit;
  while (*deepest == PAINT) ++deepest;
  return (size_t)(stack_top - deepest);
}

size_t board_bytes_written_past_arena(void) {
  size_t count = 0;
  for (const unsigned char* byte = arena_end; byte < ram_end; ++byte) count += *byte != PAINT;
  return count;
}
