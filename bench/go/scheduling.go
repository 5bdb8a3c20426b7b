// Starting, switching, blocking and parking goroutines.

package main

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
)

func init() {
	register(workloads{
		"spawn": spawn, "yield": yield, "skynet": skynet, "blocking": blocking, "parked": parked,
	})
}

func spawn(count int) (total uint64) {
	marks := make([]byte, count)
	var running sync.WaitGroup
	running.Add(count)
	for i := range marks {
		mark := &marks[i]
		go func() {
			*mark = 1
			running.Done()
		}()
	}
	running.Wait()
	for _, mark := range marks {
		total += uint64(mark)
	}
	return total
}

func yield(count int) uint64 {
	return runCrew(contenders, count, func(part span) (yields uint64) {
		for range part.end - part.first {
			runtime.Gosched()
			yields++
		}
		return yields
	})
}

// A node has the first number of its span, and shares the others among its children.
func sumSubtree(parent chan<- uint64, first, end int) {
	sum := uint64(first + 1)
	if children := min(end-first-1, skynetWays); children > 0 {
		sums := make(chan uint64, skynetWays)
		for i := range children {
			part := partOf(first+1, end, children, i)
			go sumSubtree(sums, part.first, part.end)
		}
		for range children {
			sum += <-sums
		}
	}
	parent <- sum
}

func skynet(count int) uint64 {
	root := make(chan uint64, 1)
	go sumSubtree(root, 0, count)
	return <-root
}

func blocking(count int) uint64 {
	return runCrew(blockers, count, func(part span) (calls uint64) {
		for range part.end - part.first {
			blockFor(time.Millisecond)
			calls++
		}
		return calls
	})
}

// memoryInUse is resident memory and page tables, in bytes.
func memoryInUse() (bytes int) {
	status, err := os.ReadFile("/proc/self/status")
	must(err)
	for line := range strings.Lines(string(status)) {
		if strings.HasPrefix(line, "VmRSS:") || strings.HasPrefix(line, "VmPTE:") {
			kibibytes, err := strconv.Atoi(strings.Fields(line)[1])
			must(err)
			bytes += kibibytes * 1024
		}
	}
	return bytes
}

func parked(count int) uint64 {
	gate := make(chan struct{})
	before := memoryInUse()
	var arriving sync.WaitGroup
	arriving.Add(count)
	sleepers := startCrew(count, count, func(span) uint64 {
		arriving.Done()
		<-gate
		return 1
	})
	arriving.Wait()
	report("bytes", float64(memoryInUse()-before)/float64(count))
	close(gate)
	return sleepers.join()
}
