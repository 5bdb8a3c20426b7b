// The workloads in Go: program WORKLOAD COUNT. This file mirrors bench/common/harness.h.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A workload does count operations, and returns a result that depends on each of them.
type workloads map[string]func(count int) uint64

var registered = workloads{}

func register(topic workloads) {
	maps.Copy(registered, topic)
}

// A span is the operations from first up to, but not including, end, as given to worker index.
type span struct{ index, first, end int }

func partOf(first, end, parts, index int) span {
	size := end - first
	return span{index, first + size*index/parts, first + size*(index+1)/parts}
}

func seed(index int) uint64 {
	return uint64(index+1) * 0x9E3779B97F4A7C15
}

func churn(value uint64, steps int) uint64 {
	for range steps {
		value ^= value << 13
		value ^= value >> 7
		value ^= value << 17
	}
	return value
}

// A digest folds values by exclusive or, from any goroutine.
type digest struct {
	lock  sync.Mutex
	value uint64
}

func (d *digest) add(value uint64) {
	d.lock.Lock()
	d.value ^= value
	d.lock.Unlock()
}

// A crew is goroutines that share out a number of operations, and add up what they return.
type crew struct {
	running sync.WaitGroup
	total   atomic.Uint64
}

func startCrew(size, count int, work func(span) uint64) *crew {
	team := new(crew)
	team.running.Add(size)
	for i := range size {
		go func() {
			team.total.Add(work(partOf(0, count, size, i)))
			team.running.Done()
		}()
	}
	return team
}

func (team *crew) join() uint64 {
	team.running.Wait()
	return team.total.Load()
}

func runCrew(size, count int, work func(span) uint64) uint64 {
	return startCrew(size, count, work).join()
}

// blockFor sleeps in the kernel. Package syscall tells the scheduler of every such call.
func blockFor(duration time.Duration) {
	left := syscall.NsecToTimespec(int64(duration))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func report(metric string, value float64) {
	fmt.Printf("%s=%.3f\n", metric, value)
}

func cpuTime() int64 {
	var usage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func measure(workload func(int) uint64, count int) {
	cpuStart, start := cpuTime(), time.Now()
	result := workload(count)
	elapsed, cpu := time.Since(start), cpuTime()-cpuStart

	fmt.Printf("count=%d\nresult=%d\n", count, result)
	report("ns", float64(elapsed)/float64(count))
	report("cpu_ns", float64(cpu)/float64(count))
}

func main() {
	if len(os.Args) != 3 || registered[os.Args[1]] == nil {
		log.Fatal("usage: program WORKLOAD COUNT")
	}
	count, err := strconv.Atoi(os.Args[2])
	must(err)

	measure(registered[os.Args[1]], count)
}
