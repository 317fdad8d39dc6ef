taper_test(xnnpack USES xnnpack_run xnnpack_format support)
