//! The shapes of real programs.

use crate::harness::{block_for, churn, seed, Crew};
use crate::shapes::*;
use std::future::Future;
use std::ops::Range;
use std::pin::Pin;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

fn produce(count: usize, steps: usize, buffer: usize) -> mpsc::Receiver<u64> {
    let (out, items) = mpsc::channel(buffer);
    tokio::spawn(async move {
        for i in 0..count {
            out.send(churn(seed(i), steps)).await.unwrap();
        }
    });
    items
}

fn transform(mut input: mpsc::Receiver<u64>, steps: usize) -> mpsc::Receiver<u64> {
    let (out, items) = mpsc::channel(PIPELINE_BUFFER);
    tokio::spawn(async move {
        while let Some(item) = input.recv().await {
            out.send(churn(item, steps)).await.unwrap();
        }
    });
    items
}

async fn consume(mut items: mpsc::Receiver<u64>, steps: usize) -> u64 {
    let mut folded = 0;
    while let Some(item) = items.recv().await {
        folded ^= churn(item, steps);
    }
    folded
}

pub async fn pipeline(count: usize, stages: usize, steps: usize) -> u64 {
    let source = produce(count, 0, PIPELINE_BUFFER);
    consume((0..stages).fold(source, |items, _| transform(items, steps)), 0).await
}

pub async fn overlap(count: usize) -> u64 {
    consume(produce(count, OVERLAP_STEPS, 1), OVERLAP_STEPS).await
}

fn start_server() -> mpsc::Sender<(u64, oneshot::Sender<u64>)> {
    let (inbox, mut requests) = mpsc::channel::<(u64, oneshot::Sender<u64>)>(CLIENTS);
    tokio::spawn(async move {
        while let Some((question, reply)) = requests.recv().await {
            reply.send(churn(question, REQUEST_STEPS)).unwrap();
        }
    });
    inbox
}

pub async fn request_reply(count: usize) -> u64 {
    let inboxes = [(); SERVERS].map(|()| start_server());
    let clients = Crew::start(CLIENTS, count, |part| {
        let inboxes = inboxes.clone();
        async move {
            let mut folded = 0;
            for i in part {
                let (reply, answer) = oneshot::channel();
                inboxes[i % SERVERS].send((seed(i), reply)).await.unwrap();
                folded ^= answer.await.unwrap();
            }
            folded
        }
    });
    clients.fold().await
}

pub async fn pool(count: usize, size: usize, some_jobs_block: bool) -> u64 {
    let (dispatch, jobs) = async_channel::bounded(POOL_BUFFER);
    let (results, collected) = mpsc::channel(POOL_BUFFER);
    tokio::spawn(async move {
        for job in 0..count {
            dispatch.send(job).await.unwrap();
        }
    });
    for _ in 0..size {
        let (jobs, results) = (jobs.clone(), results.clone());
        tokio::spawn(async move {
            while let Ok(job) = jobs.recv().await {
                if some_jobs_block && job % MIXED_BLOCK_EVERY == 0 {
                    block_for(Duration::from_micros(MIXED_BLOCK_US as u64)).await;
                }
                results.send(churn(seed(job), POOL_STEPS)).await.unwrap();
            }
        });
    }
    drop(results);
    consume(collected, 0).await
}

async fn scatter_and_gather(tasks: Range<usize>, steps: usize) -> u64 {
    let first = tasks.start;
    let answer = |part: Range<usize>| async move { churn(seed(first + part.start), steps) };
    Crew::start(tasks.len(), tasks.len(), answer).fold().await
}

pub async fn fan_out(count: usize) -> u64 {
    let requesters = Crew::start(FAN_REQUESTERS, count, |part| async move {
        let mut folded = 0;
        for i in part.clone().step_by(FAN_WIDTH) {
            folded ^= scatter_and_gather(i..part.end.min(i + FAN_WIDTH), FAN_STEPS).await;
        }
        folded
    });
    requesters.fold().await
}

pub async fn bursts(count: usize) -> u64 {
    let mut folded = 0;
    for first in (0..count).step_by(BURST_PARALLEL + BURST_SERIAL) {
        let parallel_end = count.min(first + BURST_PARALLEL);
        folded ^= scatter_and_gather(first..parallel_end, BURST_STEPS).await;
        for i in parallel_end..count.min(parallel_end + BURST_SERIAL) {
            folded ^= churn(seed(i), BURST_STEPS);
        }
    }
    folded
}

pub fn divide(leaves: Range<usize>) -> Pin<Box<dyn Future<Output = u64> + Send>> {
    Box::pin(async move {
        if leaves.len() == 1 {
            return churn(seed(leaves.start), LEAF_STEPS);
        }
        let middle = (leaves.start + leaves.end) / 2;
        let forked = tokio::spawn(divide(leaves.start..middle));
        divide(middle..leaves.end).await ^ forked.await.unwrap()
    })
}

pub async fn many_sleepers(count: usize) -> u64 {
    let size = (count + SLEEPS_EACH - 1) / SLEEPS_EACH;
    let sleepers = Crew::start(size, count, |part| async move {
        for i in part.clone() {
            tokio::time::sleep(Duration::from_micros(1000 + i as u64 % 1000)).await;
        }
        part.len() as u64
    });
    sleepers.sum().await
}

pub async fn crowd(count: usize) -> u64 {
    let size = (count + CROWD_MESSAGES_EACH - 1) / CROWD_MESSAGES_EACH;
    let (mut neighbours, mailboxes): (Vec<_>, Vec<_>) = (0..size).map(|_| mpsc::channel(1)).unzip();
    neighbours.rotate_left(1);
    let mut ends = neighbours.into_iter().zip(mailboxes);
    let ring = Crew::start(size, size, |part| {
        let (neighbour, mut own) = ends.next().unwrap();
        async move {
            let mut sum = 0;
            for _ in 0..CROWD_MESSAGES_EACH {
                neighbour.send(part.start as u64 + 1).await.unwrap();
                sum += own.recv().await.unwrap();
            }
            sum
        }
    });
    ring.sum().await
}
