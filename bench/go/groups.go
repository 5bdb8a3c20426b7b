// Errgroups and contexts, which do the work of Treadle's groups and goroutine-locals.

package main

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

func init() {
	register(workloads{
		"group-uncontended": groupsOfOne,
		"group-contended":   sharedGroup,
		"group-cancel":      cancelWaiters,
	})
	registerBoth("cancelled", pollCancellation)
	registerBoth("local", readLocal)
}

func groupsOfOne(count int) (ran uint64) {
	member := func() error {
		ran++
		return nil
	}
	for range count {
		group, _ := errgroup.WithContext(context.Background())
		group.Go(member)
		must(group.Wait())
	}
	return ran
}

func sharedGroup(count int) uint64 {
	var ran atomic.Uint64
	member := func() error {
		ran.Add(1)
		return nil
	}
	group, _ := errgroup.WithContext(context.Background())
	runCrew(contenders, count, func(part span) uint64 {
		for range part.end - part.first {
			group.Go(member)
		}
		return 0
	})
	must(group.Wait())
	return ran.Load()
}

func cancelWaiters(count int) uint64 {
	var cancelled atomic.Uint64
	var arriving sync.WaitGroup
	silent := make(chan struct{})
	for left := count; left > 0; left -= membersEach {
		ctx, cancel := context.WithCancel(context.Background())
		member := func() error {
			arriving.Done()
			select {
			case <-silent:
			case <-ctx.Done():
				cancelled.Add(1)
			}
			return nil
		}
		var group errgroup.Group
		members := min(left, membersEach)
		arriving.Add(members)
		for range members {
			group.Go(member)
		}
		arriving.Wait()
		cancel()
		must(group.Wait())
	}
	return cancelled.Load()
}

func pollCancellation(goroutines, count int) uint64 {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	return runCrew(goroutines, count, func(part span) (polls uint64) {
		for range part.end - part.first {
			if ctx.Err() == nil {
				polls++
			}
		}
		return polls
	})
}

type localKey struct{}

func readLocal(goroutines, count int) uint64 {
	return runCrew(goroutines, count, func(part span) uint64 {
		var reads uint64
		ctx := context.WithValue(context.Background(), localKey{}, &reads)
		for range part.end - part.first {
			*ctx.Value(localKey{}).(*uint64)++
		}
		return reads
	})
}
