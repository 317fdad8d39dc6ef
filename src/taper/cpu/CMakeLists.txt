taper_library(cpu FOLDERS simd steps USES base PRIVATE taper_support Threads::Threads)

# Only these files may use wider instructions; the engine picks among them at run time.
set_property(SOURCE simd/scalar.cpp simd/avx2.cpp simd/avx512.cpp PROPERTY COMPILE_OPTIONS -fno-math-errno)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE simd/avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  # GCC 12 reports the deliberately undefined vectors inside its own intrinsics.
  set_property(SOURCE simd/avx512.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx512f -mfma -Wno-uninitialized)
endif()
