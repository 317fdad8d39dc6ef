taper_library(cpu FOLDERS rules simd steps USES base PRIVATE taper_support Threads::Threads)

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
endif()
