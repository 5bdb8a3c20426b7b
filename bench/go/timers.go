// Timers, tickers and after-funcs.

package main

import (
	"sync"
	"sync/atomic"
	"time"
)

func init() {
	register(workloads{"timers-pending": pendingTimers, "after-func": afterFuncs, "tickers": tickers})
	registerBoth("timer", resetAndStop)
}

func resetAndStop(goroutines, count int) uint64 {
	return runCrew(goroutines, count, func(part span) (stopped uint64) {
		timer := time.NewTimer(time.Minute)
		for range part.end - part.first {
			timer.Reset(time.Minute)
			if timer.Stop() {
				stopped++
			}
		}
		return stopped
	})
}

// These are after-funcs because Go leaves a channel timer out of its heap until someone waits on it.
func pendingTimers(count int) (stopped uint64) {
	timers := make([]*time.Timer, count)
	for i := range timers {
		timers[i] = time.AfterFunc(time.Hour+time.Duration(seed(i)>>32), func() {})
	}
	for _, timer := range timers {
		if timer.Stop() {
			stopped++
		}
	}
	return stopped
}

func afterFuncs(count int) uint64 {
	var pending sync.WaitGroup
	var fired atomic.Uint64
	fire := func() {
		fired.Add(1)
		pending.Done()
	}
	pending.Add(count)
	for range count {
		time.AfterFunc(time.Millisecond, fire)
	}
	pending.Wait()
	return fired.Load()
}

func tickers(count int) uint64 {
	return runCrew((count+sleepsEach-1)/sleepsEach, count, func(part span) (ticks uint64) {
		ticker := time.NewTicker(time.Millisecond)
		defer ticker.Stop()
		for range part.end - part.first {
			<-ticker.C
			ticks++
		}
		return ticks
	})
}
