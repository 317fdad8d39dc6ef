# A Cortex-M55 with no operating system, from Debian's arm-none-eabi. For another core, set TAPER_MCU_FLAGS.
set(TAPER_MCU_FLAGS "-mcpu=cortex-m55 -mfloat-abi=hard" CACHE STRING "The core, and its floating-point convention")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TAPER_MCU_FLAGS)

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_CXX_FLAGS_INIT "${TAPER_MCU_FLAGS} -Wno-psabi")
# No program links without a board's start-up code.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
