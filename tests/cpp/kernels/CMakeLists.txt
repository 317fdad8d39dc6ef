taper_test(kernels USES kernels support)
