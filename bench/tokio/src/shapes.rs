//! The dimensions of the workloads, as in bench/common/shapes.h.

pub const CONTENDERS: usize = 100;
pub const BLOCKERS: usize = 200;
pub const SKYNET_WAYS: usize = 10;

pub const BUSY_WAYS: usize = 4;
pub const BUSY_BUFFER: usize = 128;

pub const PIPELINE_BUFFER: usize = 16;
pub const LIGHT_STAGES: usize = 8;
pub const LIGHT_STEPS: usize = 4;
pub const HEAVY_STAGES: usize = 4;
pub const HEAVY_STEPS: usize = 2000;
pub const OVERLAP_STEPS: usize = 10000;

pub const CLIENTS: usize = 64;
pub const SERVERS: usize = 4;
pub const REQUEST_STEPS: usize = 20;

pub const POOL_BUFFER: usize = 64;
pub const POOL_WORKERS: usize = 8;
pub const POOL_STEPS: usize = 200;
pub const MIXED_WORKERS: usize = 64;
pub const MIXED_BLOCK_EVERY: usize = 8;
pub const MIXED_BLOCK_US: usize = 200;

pub const FAN_REQUESTERS: usize = 16;
pub const FAN_WIDTH: usize = 16;
pub const FAN_STEPS: usize = 50;

pub const BURST_PARALLEL: usize = 8;
pub const BURST_SERIAL: usize = 4;
pub const BURST_STEPS: usize = 5000;

pub const LEAF_STEPS: usize = 2000;

pub const SLEEPS_EACH: usize = 25;
pub const CROWD_MESSAGES_EACH: usize = 50;
