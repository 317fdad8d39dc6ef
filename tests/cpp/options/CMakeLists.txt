taper_test(options USES options)
