// This file mirrors bench/gc/main.c.
package main

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

const (
	treeDepth   = 14
	keptDepth   = 18
	builders    = 8
	collections = 11
)

func init() {
	register(workloads{
		"gc-trees":             trees,
		"gc-parked-1000":       collectBesideParked,
		"gc-parked-1000-large": collectBesideParked,
		"gc-parked-100000":     collectBesideParked,
	})
}

type treeNode struct{ left, right *treeNode }

//go:noinline
func buildTree(depth int) *treeNode {
	if depth == 0 {
		return new(treeNode)
	}
	return &treeNode{buildTree(depth - 1), buildTree(depth - 1)}
}

func (tree *treeNode) leaves() uint64 {
	if tree.left == nil {
		return 1
	}
	return tree.left.leaves() + tree.right.leaves()
}

func trees(count int) uint64 {
	kept := buildTree(keptDepth)
	total := runCrew(builders, count, func(part span) (built uint64) {
		for range part.end - part.first {
			built += buildTree(treeDepth).leaves() >> treeDepth
		}
		return built
	})
	return total * (kept.leaves() >> keptDepth)
}

func collectBesideParked(count int) uint64 {
	gate := make(chan struct{})
	var arriving sync.WaitGroup
	arriving.Add(count)
	holders := startCrew(count, count, func(span) uint64 {
		held := buildTree(0)
		arriving.Done()
		<-gate
		return held.leaves()
	})
	arriving.Wait()

	durations := make([]time.Duration, collections)
	var before, after debug.GCStats
	debug.ReadGCStats(&before)
	for i := range durations {
		began := time.Now()
		runtime.GC()
		durations[i] = time.Since(began)
	}
	debug.ReadGCStats(&after)
	slices.Sort(durations)
	report("collection_ns", float64(durations[collections/2]))
	report("pause_ns", float64(after.PauseTotal-before.PauseTotal)/collections)

	close(gate)
	return holders.join()
}
