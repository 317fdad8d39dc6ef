taper_test(emit USES emit ops session)
