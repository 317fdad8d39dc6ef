/* STAND-INS for Arm's and NXP's drivers. They compute nothing: they show that the run halves link, load in the promised
 * memory and reach their driver. */
#include <stdalign.h>

#include "../../../examples/cortex_m55/board.h"
#include "taper/firmware/firmware.h"

#ifdef MODEL_ETHOS_U_SCRATCH_BYTES

void board_prepare(void) {
  alignas(16) static unsigned char scratch[MODEL_ETHOS_U_SCRATCH_BYTES - SCRATCH_SHORT_BY];
  taper_firmware_set_ethos_u_memory(scratch, sizeof scratch, NULL, 0);
}

void* ethosu_reserve_driver(void) { return "an NPU"; }
void ethosu_release_driver(void) {}
int ethosu_invoke_v3(void) { return !board_write_file("invoked", NULL, 0); }

#else

size_t neutronGetModelContextSize(void) { return TAPER_NEUTRON_CONTEXT_BYTES; }
int32_t neutronModelPrepare(void) { return 0; }
int32_t neutronRunBlocking(void) { return !board_write_file("invoked", NULL, 0); }
int32_t neutronModelUnprepare(void) { return 0; }

#endif
