taper_library(passes USES ir PRIVATE taper_ops taper_reference)
target_compile_options(taper_passes PRIVATE -Wno-shadow)  # Patterns are written in the vocabulary of the operators.
