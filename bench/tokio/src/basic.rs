//! The basic operations.

use crate::harness::{block_for, memory_in_use, part_of, report, Crew};
use crate::shapes::*;
use std::future::Future;
use std::ops::Range;
use std::pin::Pin;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, Notify, Semaphore};

/// Counts down to zero, like a wait group.
struct Latch {
    left: AtomicUsize,
    reached_zero: Notify,
}

/// Sharing through a leaked reference spares each task the counting that an `Arc` does.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Latch {
    fn new(count: usize) -> &'static Self {
        leak(Self { left: AtomicUsize::new(count), reached_zero: Notify::new() })
    }

    fn count_down(&self) {
        if self.left.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.reached_zero.notify_one();
        }
    }

    async fn wait(&self) {
        self.reached_zero.notified().await;
    }
}

pub async fn spawn(count: usize) -> u64 {
    let marks: &Vec<_> = leak((0..count).map(|_| AtomicU8::new(0)).collect());
    let running = Latch::new(count);
    for mark in marks {
        tokio::spawn(async move {
            mark.store(1, Ordering::Relaxed);
            running.count_down();
        });
    }
    running.wait().await;
    marks.iter().map(|mark| u64::from(mark.load(Ordering::Relaxed))).sum()
}

pub async fn yield_often(count: usize) -> u64 {
    let crew = Crew::start(CONTENDERS, count, |part| async move {
        for _ in part.clone() {
            tokio::task::yield_now().await;
        }
        part.len() as u64
    });
    crew.sum().await
}

async fn receive<const DEADLINE: bool>(from: &mut mpsc::Receiver<u64>) -> u64 {
    if DEADLINE {
        tokio::time::timeout(Duration::from_secs(60), from.recv()).await.unwrap().unwrap()
    } else {
        from.recv().await.unwrap()
    }
}

/// Tokio has no unbuffered channel, but a rally cannot tell one from a buffer of one.
pub async fn pingpong<const DEADLINE: bool>(count: usize) -> u64 {
    let (ping, mut pinged) = mpsc::channel(1);
    let (pong, mut ponged) = mpsc::channel(1);
    tokio::spawn(async move {
        for _ in 0..count {
            pong.send(receive::<DEADLINE>(&mut pinged).await + 1).await.unwrap();
        }
    });
    let mut ball = 0;
    for _ in 0..count {
        ping.send(ball).await.unwrap();
        ball = receive::<DEADLINE>(&mut ponged).await;
    }
    ball
}

/// A node has the first number of its range, and shares the others among its children, whose
/// join handles take the place of a channel.
pub fn skynet(numbers: Range<usize>) -> Pin<Box<dyn Future<Output = u64> + Send>> {
    Box::pin(async move {
        let below = numbers.start + 1..numbers.end;
        let ways = below.len().min(SKYNET_WAYS);
        let children: Vec<_> =
            (0..ways).map(|i| tokio::spawn(skynet(part_of(&below, ways, i)))).collect();
        let mut sum = below.start as u64;
        for child in children {
            sum += child.await.unwrap();
        }
        sum
    })
}

pub async fn mpmc(count: usize) -> u64 {
    let (sender, receiver) = async_channel::bounded(BUSY_BUFFER);
    Crew::start(BUSY_WAYS, count, |part| {
        let sender = sender.clone();
        async move {
            for i in part {
                sender.send(i as u64 + 1).await.unwrap();
            }
            0
        }
    });
    let receivers = Crew::start(BUSY_WAYS, count, |part| {
        let receiver = receiver.clone();
        async move {
            let mut sum = 0;
            for _ in part {
                sum += receiver.recv().await.unwrap();
            }
            sum
        }
    });
    receivers.sum().await
}

pub async fn select(count: usize) -> u64 {
    let [mut first, mut second, mut third, mut fourth] = [0, 1, 2, 3].map(|index| {
        let (lane, receiver) = mpsc::channel(BUSY_BUFFER);
        tokio::spawn(async move {
            for i in part_of(&(0..count), BUSY_WAYS, index) {
                lane.send(i as u64 + 1).await.unwrap();
            }
        });
        receiver
    });
    let mut sum = 0;
    for _ in 0..count {
        sum += tokio::select! {
            Some(value) = first.recv() => value,
            Some(value) = second.recv() => value,
            Some(value) = third.recv() => value,
            Some(value) = fourth.recv() => value,
        };
    }
    sum
}

/// Tokio's manual advises the standard mutex for a lock that is not held across an await.
pub async fn mutex(count: usize) -> u64 {
    let guarded = leak(Mutex::new(0));
    let crew = Crew::start(CONTENDERS, count, |part| async move {
        for _ in part {
            *guarded.lock().unwrap() += 1;
        }
        0
    });
    crew.sum().await;
    *guarded.lock().unwrap()
}

pub async fn sleep(count: usize) -> u64 {
    let duration = Duration::from_micros(100);
    let mut lateness = Vec::new();
    for _ in 0..count {
        let start = Instant::now();
        tokio::time::sleep(duration).await;
        lateness.extend(start.elapsed().checked_sub(duration));
    }
    lateness.sort();
    report("median_late_ns", lateness[(lateness.len() - 1) / 2].as_nanos() as f64);
    lateness.len() as u64
}

pub async fn blocking(count: usize) -> u64 {
    let crew = Crew::start(BLOCKERS, count, |part| async move {
        for _ in part.clone() {
            block_for(Duration::from_millis(1)).await;
        }
        part.len() as u64
    });
    crew.sum().await
}

pub async fn parked(count: usize) -> u64 {
    let gate = leak(Semaphore::new(0));
    let arriving = Latch::new(count);
    let before = memory_in_use();
    let sleepers = Crew::start(count, count, |_| async move {
        arriving.count_down();
        u64::from(gate.acquire().await.is_err())
    });
    arriving.wait().await;
    report("bytes", (memory_in_use() - before) / count as f64);
    gate.close();
    sleepers.sum().await
}
