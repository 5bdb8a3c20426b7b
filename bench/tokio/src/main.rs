//! The workloads with a Tokio task for each goroutine: program WORKLOAD COUNT.

mod basic;
mod harness;
mod shapes;
mod wide;

use shapes::*;
use tokio::runtime::Builder;

async fn run(workload: String, count: usize) -> u64 {
    match workload.as_str() {
        "spawn" => basic::spawn(count).await,
        "yield" => basic::yield_often(count).await,
        "pingpong" => basic::pingpong::<false>(count).await,
        "pingpong-deadline" => basic::pingpong::<true>(count).await,
        "skynet" => basic::skynet(0..count).await,
        "mpmc" => basic::mpmc(count).await,
        "select" => basic::select(count).await,
        "mutex" => basic::mutex(count).await,
        "sleep" => basic::sleep(count).await,
        "blocking" => basic::blocking(count).await,
        "parked" => basic::parked(count).await,
        "pipeline-light" => wide::pipeline(count, LIGHT_STAGES, LIGHT_STEPS).await,
        "pipeline-heavy" => wide::pipeline(count, HEAVY_STAGES, HEAVY_STEPS).await,
        "overlap" => wide::overlap(count).await,
        "request-reply" => wide::request_reply(count).await,
        "worker-pool" => wide::pool(count, POOL_WORKERS, false).await,
        "blocking-mix" => wide::pool(count, MIXED_WORKERS, true).await,
        "fan-out" => wide::fan_out(count).await,
        "bursts" => wide::bursts(count).await,
        "fork-join" => wide::divide(0..count).await,
        "many-timers" => wide::many_sleepers(count).await,
        "crowd" => wide::crowd(count).await,
        _ => panic!("{workload}: no such workload"),
    }
}

fn number(text: Option<String>) -> usize {
    text.and_then(|digits| digits.parse().ok())
        .expect("usage: BENCH_PROCS=N program WORKLOAD COUNT")
}

fn main() {
    let count = number(std::env::args().nth(2));
    let workload = std::env::args().nth(1).unwrap();
    let runtime = match number(std::env::var("BENCH_PROCS").ok()) {
        1 => Builder::new_current_thread().enable_time().build(),
        procs => Builder::new_multi_thread().worker_threads(procs).enable_time().build(),
    }
    .unwrap();

    // As a task: the thread in block_on is no worker, and each wake-up would cross threads.
    let task = runtime.spawn(harness::measure(run(workload, count), count));
    runtime.block_on(task).unwrap();
}
