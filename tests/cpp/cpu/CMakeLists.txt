taper_test(cpu USES cpu support)
# Vectors wider than the baseline's registers are passed differently, which matters to no one outside this file.
set_property(SOURCE avx512_stand_in.cpp PROPERTY COMPILE_OPTIONS -Wno-psabi)
