//! The counterpart of bench/common/harness.h.

use std::future::Future;
use std::ops::Range;
use std::time::{Duration, Instant};
use tokio::task::JoinHandle;

/// Cuts a range of operations into even parts, and returns one.
pub fn part_of(whole: &Range<usize>, parts: usize, index: usize) -> Range<usize> {
    whole.start + whole.len() * index / parts..whole.start + whole.len() * (index + 1) / parts
}

pub fn seed(index: usize) -> u64 {
    (index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

pub fn churn(mut value: u64, steps: usize) -> u64 {
    for _ in 0..steps {
        value ^= value << 13;
        value ^= value >> 7;
        value ^= value << 17;
    }
    value
}

/// Tasks that share out a number of operations.
pub struct Crew(Vec<JoinHandle<u64>>);

impl Crew {
    pub fn start<Work, Task>(size: usize, count: usize, mut work: Work) -> Self
    where
        Work: FnMut(Range<usize>) -> Task,
        Task: Future<Output = u64> + Send + 'static,
    {
        let parts = (0..size).map(|index| part_of(&(0..count), size, index));
        Self(parts.map(|part| tokio::spawn(work(part))).collect())
    }

    pub async fn sum(self) -> u64 {
        self.combine(|total, value| total + value).await
    }

    pub async fn fold(self) -> u64 {
        self.combine(|folded, value| folded ^ value).await
    }

    async fn combine(self, with: fn(u64, u64) -> u64) -> u64 {
        let mut combined = 0;
        for member in self.0 {
            combined = with(combined, member.await.unwrap());
        }
        combined
    }
}

/// Sleeps in the kernel, on the threads that Tokio keeps for blocking calls.
pub async fn block_for(duration: Duration) {
    tokio::task::spawn_blocking(move || std::thread::sleep(duration)).await.unwrap();
}

/// Resident memory and page tables, in bytes.
pub fn memory_in_use() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kibibytes = status
        .lines()
        .filter(|line| line.starts_with("VmRSS:") || line.starts_with("VmPTE:"))
        .map(|line| line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap());
    kibibytes.sum::<f64>() * 1024.0
}

pub fn report(metric: &str, value: f64) {
    println!("{metric}={value:.3}");
}

fn cpu_ns() -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a timespec that outlives the call.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 * 1e9 + now.tv_nsec as f64
}

pub async fn measure(workload: impl Future<Output = u64>, count: usize) {
    let (cpu_start, start) = (cpu_ns(), Instant::now());
    let result = workload.await;
    let (elapsed, cpu) = (start.elapsed(), cpu_ns() - cpu_start);

    println!("count={count}\nresult={result}");
    report("ns", elapsed.as_nanos() as f64 / count as f64);
    report("cpu_ns", cpu / count as f64);
}
