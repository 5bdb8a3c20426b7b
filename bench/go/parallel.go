// Programs that start goroutines for short pieces of work, and wait for them.

package main

import "sync"

func init() {
	register(workloads{
		"fan-out":   fanOut,
		"bursts":    bursts,
		"fork-join": func(count int) uint64 { return divide(0, count) },
	})
}

func scatterAndGather(first, end, steps int) (folded uint64) {
	answers := make(chan uint64, end-first)
	for i := range end - first {
		go func() { answers <- churn(seed(first+i), steps) }()
	}
	for range end - first {
		folded ^= <-answers
	}
	return folded
}

func fanOut(count int) uint64 {
	var all digest
	runCrew(fanRequesters, count, func(part span) uint64 {
		var folded uint64
		for i := part.first; i < part.end; i += fanWidth {
			folded ^= scatterAndGather(i, min(part.end, i+fanWidth), fanSteps)
		}
		all.add(folded)
		return 0
	})
	return all.value
}

func bursts(count int) (folded uint64) {
	for i := 0; i < count; {
		parallelEnd := min(count, i+burstParallel)
		folded ^= scatterAndGather(i, parallelEnd, burstSteps)
		for i = parallelEnd; i < min(count, parallelEnd+burstSerial); i++ {
			folded ^= churn(seed(i), burstSteps)
		}
	}
	return folded
}

func divide(first, end int) uint64 {
	if end-first == 1 {
		return churn(seed(first), leafSteps)
	}
	middle := (first + end) / 2
	var forked struct {
		sync.WaitGroup
		folded uint64
	}
	forked.Add(1)
	go func() {
		forked.folded = divide(first, middle)
		forked.Done()
	}()
	folded := divide(middle, end)
	forked.Wait()
	return folded ^ forked.folded
}
