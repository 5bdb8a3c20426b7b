treadle_add_test(crowds.c TIMEOUT 180 SOURCES ../stress/gauges.c)
