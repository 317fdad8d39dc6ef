taper_test(session USES c cpu kernel_registry ops session test_programs)
