taper_test(cpu USES cpu support)
# Vectors wider than the baseline's registers are passed differently, which matters to no one outside this file.
set_property(SOURCE avx512_stand_in.cpp PROPERTY COMPILE_OPTIONS -Wno-psabi)
if(TAPER_SANITIZE)
  # The stand-in is slow to instrument and slower to run, and the tests' guard pages catch its stray accesses.
  set_property(SOURCE avx512_stand_in.cpp PROPERTY HEADER_FILE_ONLY ON)
  set_property(SOURCE harness.cpp PROPERTY COMPILE_DEFINITIONS TAPER_NO_STAND_IN)
endif()
