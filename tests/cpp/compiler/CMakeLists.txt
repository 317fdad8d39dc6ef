taper_test(compiler USES ir ops passes partition quantize gap reference neutron_compile)
