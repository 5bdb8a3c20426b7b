module treadle/bench/net

go 1.26
