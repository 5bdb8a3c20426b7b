package main

// The dimensions of the workloads, as in bench/common/shapes.h.
const (
	contenders = 100
	blockers   = 200
	skynetWays = 10

	busyWays   = 4
	busyBuffer = 128

	pipelineBuffer = 16
	lightStages    = 8
	lightSteps     = 4
	heavyStages    = 4
	heavySteps     = 2000
	overlapSteps   = 10000

	clients      = 64
	servers      = 4
	requestSteps = 20

	poolBuffer      = 64
	poolWorkers     = 8
	poolSteps       = 200
	mixedWorkers    = 64
	mixedBlockEvery = 8
	mixedBlockUs    = 200

	fanRequesters = 16
	fanWidth      = 16
	fanSteps      = 50

	burstParallel = 8
	burstSerial   = 4
	burstSteps    = 5000

	leafSteps = 2000

	sleepsEach        = 25
	crowdMessagesEach = 50

	shards        = 256
	writeEvery    = 16
	semaphoreSize = 4
	yieldEvery    = 16
	membersEach   = 100
)
