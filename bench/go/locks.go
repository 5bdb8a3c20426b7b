// Locks and their kin, alone and fought over.

package main

import "sync"

func init() {
	register(workloads{
		"mutex":             func(count int) uint64 { return countUnderMutex(contenders, count) },
		"mutex-uncontended": func(count int) uint64 { return countUnderMutex(1, count) },
	})
	registerBoth("waitgroup", countJobs)
}

// registerBoth adds a primitive as used by one goroutine, and by many.
func registerBoth(name string, use func(goroutines, count int) uint64) {
	register(workloads{
		name + "-uncontended": func(count int) uint64 { return use(1, count) },
		name + "-contended":   func(count int) uint64 { return use(contenders, count) },
	})
}

func countUnderMutex(goroutines, count int) uint64 {
	var shared struct {
		sync.Mutex
		guarded uint64
	}
	runCrew(goroutines, count, func(part span) uint64 {
		for range part.end - part.first {
			shared.Lock()
			shared.guarded++
			shared.Unlock()
		}
		return 0
	})
	return shared.guarded
}

func countJobs(goroutines, count int) uint64 {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	return runCrew(goroutines, count, func(part span) (finished uint64) {
		for range part.end - part.first {
			jobs.Add(1)
			jobs.Done()
			finished++
		}
		return finished
	})
}
