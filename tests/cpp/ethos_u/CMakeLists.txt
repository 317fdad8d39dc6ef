taper_test(ethos_u USES ethos_u support)
