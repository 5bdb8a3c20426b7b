// Channels and select.

package main

import (
	"log"
	"time"
)

func init() {
	register(workloads{
		"pingpong":           pingpong,
		"pingpong-deadline":  pingpongDeadline,
		"mpmc":               mpmc,
		"select":             selectBusy,
		"chan-uncontended":   chanUncontended,
		"select-uncontended": selectUncontended,
	})
}

func pingpong(count int) (ball uint64) {
	ping, pong := make(chan uint64), make(chan uint64)
	go func() {
		for range count {
			pong <- <-ping + 1
		}
	}()
	for range count {
		ping <- ball
		ball = <-pong
	}
	return ball
}

// takeInTime reuses a timer, which is quicker than time.After or context.WithTimeout.
func takeInTime(from <-chan uint64, timer *time.Timer) (value uint64) {
	timer.Reset(time.Minute)
	select {
	case value = <-from:
	case <-timer.C:
		log.Fatal("timed out")
	}
	return value
}

func pingpongDeadline(count int) (ball uint64) {
	ping, pong := make(chan uint64), make(chan uint64)
	go func() {
		timer := time.NewTimer(time.Minute)
		for range count {
			pong <- takeInTime(ping, timer) + 1
		}
	}()
	timer := time.NewTimer(time.Minute)
	for range count {
		ping <- ball
		ball = takeInTime(pong, timer)
	}
	return ball
}

func sendNumbers(lane chan<- uint64, part span) {
	for i := part.first; i < part.end; i++ {
		lane <- uint64(i + 1)
	}
}

func mpmc(count int) uint64 {
	shared := make(chan uint64, busyBuffer)
	for i := range busyWays {
		go sendNumbers(shared, partOf(0, count, busyWays, i))
	}
	return runCrew(busyWays, count, func(part span) (sum uint64) {
		for range part.end - part.first {
			sum += <-shared
		}
		return sum
	})
}

type laneSet [busyWays]chan uint64

func openLanes() *laneSet {
	lanes := new(laneSet)
	for i := range lanes {
		lanes[i] = make(chan uint64, busyBuffer)
	}
	return lanes
}

func (lanes *laneSet) takeFromAny() (value uint64) {
	select {
	case value = <-lanes[0]:
	case value = <-lanes[1]:
	case value = <-lanes[2]:
	case value = <-lanes[3]:
	}
	return value
}

func selectBusy(count int) (sum uint64) {
	lanes := openLanes()
	for i, lane := range lanes {
		go sendNumbers(lane, partOf(0, count, busyWays, i))
	}
	for range count {
		sum += lanes.takeFromAny()
	}
	return sum
}

func selectUncontended(count int) (sum uint64) {
	lanes := openLanes()
	for i := range count {
		lanes[i%busyWays] <- uint64(i + 1)
		sum += lanes.takeFromAny()
	}
	return sum
}

func chanUncontended(count int) (sum uint64) {
	channel := make(chan uint64, 1)
	for i := range count {
		channel <- uint64(i + 1)
		sum += <-channel
	}
	return sum
}
