taper_library(cpu FOLDERS rules simd steps USES base PRIVATE taper_pte taper_support Threads::Threads)

# Only these files may use wider instructions; the engine picks among them at run time.
function(kernel_options name)
  set_property(SOURCE simd/${name}.cpp PROPERTY COMPILE_OPTIONS -fno-math-errno ${ARGN})
endfunction()

kernel_options(scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma)
  # GCC 12 reports the deliberately undefined vectors inside its own AVX-512 intrinsics.
  set(avx512 ${avx2} -mavx512bw -mavx512vl -Wno-uninitialized)
  kernel_options(avx2 ${avx2})
  kernel_options(avx_vnni ${avx2} -mavxvnni)
  kernel_options(avx512 ${avx512})
  kernel_options(avx512_vnni ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # GCC's first scheduling pass hoists loads until the tiles no longer fit the registers.
  set(neon $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  kernel_options(neon ${neon})
  kernel_options(neon_dot ${neon} -march=armv8.2-a+dotprod)
  kernel_options(neon_i8mm ${neon} -march=armv8.2-a+dotprod+i8mm)
endif()
