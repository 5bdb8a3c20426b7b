// Sleeping and timers.

package main

import (
	"runtime"
	"slices"
	"sync/atomic"
	"time"
)

const (
	loopsPerProc = 4
	stepsPerLap  = 100
)

func init() {
	register(workloads{
		"sleep":       func(count int) uint64 { return timeSleeps(100*time.Microsecond, count) },
		"sleep-busy":  sleepBesideLoops,
		"many-timers": manySleepers,
	})
}

func timeSleeps(duration time.Duration, count int) (fullSleeps uint64) {
	lateness := make([]time.Duration, count)
	for i := range lateness {
		start := time.Now()
		time.Sleep(duration)
		lateness[i] = time.Since(start) - duration
		if lateness[i] >= 0 {
			fullSleeps++
		}
	}
	slices.Sort(lateness)
	report("median_late_ns", float64(lateness[(count-1)/2]))
	report("p99_late_ns", float64(lateness[(count-1)*99/100]))
	return fullSleeps
}

// loopSpeed is the laps a nanosecond that endless loops make while a function runs.
func loopSpeed(perProc int, meanwhile func()) float64 {
	var stopping atomic.Bool
	var folded digest
	start := time.Now()
	loops := perProc * runtime.GOMAXPROCS(0)
	looping := startCrew(loops, loops, func(part span) (laps uint64) {
		value := seed(part.index)
		for ; !stopping.Load(); laps++ {
			value = churn(value, stepsPerLap)
		}
		folded.add(value)
		return laps
	})
	meanwhile()
	stopping.Store(true)
	elapsed := time.Since(start)
	return float64(looping.join()) / float64(elapsed)
}

func sleepBesideLoops(count int) (fullSleeps uint64) {
	undisturbed := loopSpeed(1, func() { time.Sleep(time.Duration(count) * time.Millisecond) })
	disturbed := loopSpeed(loopsPerProc, func() { fullSleeps = timeSleeps(time.Millisecond, count) })
	report("loop_speed", 100*disturbed/undisturbed)
	return fullSleeps
}

func manySleepers(count int) uint64 {
	return runCrew((count+sleepsEach-1)/sleepsEach, count, func(part span) (sleeps uint64) {
		for i := part.first; i < part.end; i++ {
			time.Sleep(time.Millisecond + time.Duration(i%1000)*time.Microsecond)
			sleeps++
		}
		return sleeps
	})
}
