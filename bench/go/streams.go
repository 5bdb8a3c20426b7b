// Programs of long-lived goroutines joined by channels.

package main

import "time"

func init() {
	register(workloads{
		"pipeline-light": func(count int) uint64 { return pipeline(count, lightStages, lightSteps) },
		"pipeline-heavy": func(count int) uint64 { return pipeline(count, heavyStages, heavySteps) },
		"overlap":        overlap,
		"request-reply":  requestReply,
		"worker-pool":    func(count int) uint64 { return pool(count, poolWorkers, false) },
		"blocking-mix":   func(count int) uint64 { return pool(count, mixedWorkers, true) },
		"crowd":          crowd,
	})
}

func produce(count, steps, buffer int) <-chan uint64 {
	out := make(chan uint64, buffer)
	go func() {
		for i := range count {
			out <- churn(seed(i), steps)
		}
		close(out)
	}()
	return out
}

func transform(in <-chan uint64, steps int) <-chan uint64 {
	out := make(chan uint64, pipelineBuffer)
	go func() {
		for item := range in {
			out <- churn(item, steps)
		}
		close(out)
	}()
	return out
}

func pipeline(count, stages, steps int) (folded uint64) {
	items := produce(count, 0, pipelineBuffer)
	for range stages {
		items = transform(items, steps)
	}
	for item := range items {
		folded ^= item
	}
	return folded
}

func overlap(count int) (folded uint64) {
	for item := range produce(count, overlapSteps, 1) {
		folded ^= churn(item, overlapSteps)
	}
	return folded
}

type request struct {
	question uint64
	reply    chan<- uint64
}

func requestReply(count int) uint64 {
	var inboxes [servers]chan request
	for i := range inboxes {
		inbox := make(chan request, clients)
		defer close(inbox)
		inboxes[i] = inbox
		go func() {
			for received := range inbox {
				received.reply <- churn(received.question, requestSteps)
			}
		}()
	}
	var all digest
	runCrew(clients, count, func(part span) uint64 {
		reply := make(chan uint64, 1)
		var folded uint64
		for i := part.first; i < part.end; i++ {
			inboxes[i%servers] <- request{seed(i), reply}
			folded ^= <-reply
		}
		all.add(folded)
		return 0
	})
	return all.value
}

func pool(count, size int, someJobsBlock bool) (folded uint64) {
	jobs, results := make(chan int, poolBuffer), make(chan uint64, poolBuffer)
	go func() {
		for i := range count {
			jobs <- i
		}
		close(jobs)
	}()
	for range size {
		go func() {
			for job := range jobs {
				if someJobsBlock && job%mixedBlockEvery == 0 {
					blockFor(mixedBlockUs * time.Microsecond)
				}
				results <- churn(seed(job), poolSteps)
			}
		}()
	}
	for range count {
		folded ^= <-results
	}
	return folded
}

func crowd(count int) uint64 {
	mailboxes := make([]chan uint64, (count+crowdMessagesEach-1)/crowdMessagesEach)
	for i := range mailboxes {
		mailboxes[i] = make(chan uint64, 1)
	}
	return runCrew(len(mailboxes), len(mailboxes), func(part span) (sum uint64) {
		own, neighbour := mailboxes[part.index], mailboxes[(part.index+1)%len(mailboxes)]
		for range crowdMessagesEach {
			neighbour <- uint64(part.index + 1)
			sum += <-own
		}
		return sum
	})
}
