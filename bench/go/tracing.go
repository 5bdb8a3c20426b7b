package main

import (
	"io"
	"runtime/trace"
)

func init() {
	register(workloads{
		"pingpong-traced":      pingpongTraced,
		"pingpong-after-trace": pingpongAfterTrace,
	})
}

func pingpongTraced(count int) uint64 {
	must(trace.Start(io.Discard))
	defer trace.Stop()
	return pingpong(count)
}

func pingpongAfterTrace(count int) uint64 {
	pingpongTraced(1)
	return pingpong(count)
}
