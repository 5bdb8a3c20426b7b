// Locks and their kin, alone and fought over.

package main

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"
)

func init() {
	register(workloads{
		"mutex":                    func(count int) uint64 { return countUnderMutex(contenders, count) },
		"mutex-uncontended":        func(count int) uint64 { return countUnderMutex(1, count) },
		"mutex-sharded":            countInShards,
		"rwlock-read-uncontended":  func(count int) uint64 { return readAndWrite(1, count, 0) },
		"rwlock-write-uncontended": func(count int) uint64 { return readAndWrite(1, count, 1) },
		"rwlock-contended":         func(count int) uint64 { return readAndWrite(contenders, count, writeEvery) },
		"cond-uncontended":         signalNobody,
		"cond-contended":           passThroughSlot,
		"once-uncontended":         repeatOnce,
		"once-contended":           raceThroughOnces,
	})
	registerBoth("waitgroup", countJobs)
	registerBoth("semaphore", holdSemaphore)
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

func countInShards(count int) (total uint64) {
	table := new([shards]struct {
		sync.Mutex
		guarded uint64
		_       [48]byte // a cache line each
	})
	runCrew(contenders, count, func(part span) uint64 {
		for i := part.first; i < part.end; i++ {
			shard := &table[(seed(i)>>32)%shards]
			shard.Lock()
			shard.guarded++
			shard.Unlock()
		}
		return 0
	})
	for i := range table {
		total += table[i].guarded
	}
	return total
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

// readAndWrite writes once in each period, or never if that is 0.
func readAndWrite(goroutines, count, period int) uint64 {
	var shared struct {
		sync.RWMutex
		writes uint64
	}
	reads := runCrew(goroutines, count, func(part span) (reads uint64) {
		untilWrite := period
		for range part.end - part.first {
			if untilWrite--; untilWrite == 0 {
				untilWrite = period
				shared.Lock()
				shared.writes++
				shared.Unlock()
			} else {
				shared.RLock()
				reads++
				shared.RUnlock()
			}
		}
		return reads
	})
	return reads + shared.writes
}

func signalNobody(count int) (guarded uint64) {
	var lock sync.Mutex
	changed := sync.NewCond(&lock)
	for range count {
		lock.Lock()
		guarded++
		changed.Signal()
		lock.Unlock()
	}
	return guarded
}

func passThroughSlot(count int) uint64 {
	var lock sync.Mutex
	var slot uint64
	filled, emptied := sync.NewCond(&lock), sync.NewCond(&lock)
	startCrew(contenders/2, count, func(part span) uint64 {
		for i := part.first; i < part.end; i++ {
			lock.Lock()
			for slot != 0 {
				emptied.Wait()
			}
			slot = uint64(i + 1)
			filled.Signal()
			lock.Unlock()
		}
		return 0
	})
	return runCrew(contenders/2, count, func(part span) (sum uint64) {
		for range part.end - part.first {
			lock.Lock()
			for slot == 0 {
				filled.Wait()
			}
			sum += slot
			slot = 0
			emptied.Signal()
			lock.Unlock()
		}
		return sum
	})
}

type lazyValue struct {
	once  sync.Once
	value uint64
}

func repeatOnce(count int) (sum uint64) {
	var lazy lazyValue
	for range count {
		lazy.once.Do(func() { lazy.value++ })
		sum += lazy.value
	}
	return sum
}

func raceThroughOnces(count int) uint64 {
	values := make([]lazyValue, count/contenders+1)
	return runCrew(contenders, count, func(part span) (sum uint64) {
		for i := range part.end - part.first {
			lazy := &values[i]
			lazy.once.Do(func() {
				runtime.Gosched() // The others arrive meanwhile.
				lazy.value++
			})
			sum += lazy.value
		}
		return sum
	})
}

func holdSemaphore(goroutines, count int) uint64 {
	permits := semaphore.NewWeighted(semaphoreSize)
	return runCrew(goroutines, count, func(part span) (held uint64) {
		for i := part.first; i < part.end; i++ {
			weight := int64(1 + i%2)
			must(permits.Acquire(context.Background(), weight))
			held++
			if goroutines > 1 && i%yieldEvery == 0 {
				runtime.Gosched()
			}
			permits.Release(weight)
		}
		return held
	})
}
