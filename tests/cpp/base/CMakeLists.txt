taper_test(base USES base support)
