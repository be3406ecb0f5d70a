//! One connection's task, which reads and writes side by side.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use futures_util::task::AtomicWaker;
use muster_shared::Outcome;
use tokio::time::{sleep, timeout};

use super::{
    Core, admission,
    counters::Count,
    outbox::{Ending, Outbox},
    wire::{Arrival, Reader, Transport, Writer},
};

/// How long an ended connection has for its last envelopes, and then again for its close.
const LINGER: Duration = Duration::from_secs(2);
/// How long a failed write waits for the reader, who may know that the player closed properly.
const LAST_READ: Duration = Duration::from_millis(250);
/// How many envelopes an idle connection's batch keeps room for.
const IDLE_BATCH: usize = 32;

pub(super) async fn serve(
    core: &Arc<Core>,
    arrival: Arrival,
    reader: &mut impl Reader,
    mut writer: impl Writer,
) {
    let (limit_bytes, stall) = {
        let config = core.config.load();
        (config.outbox_bytes as usize, config.stall())
    };
    let outbox = Outbox::new(limit_bytes, arrival.transport != Transport::Enet);
    {
        let listening = pin!(listen(core, arrival, reader, &outbox));
        tokio::select! {
            biased;
            () = when_woken(listening) => {}
            () = write(&outbox, &mut writer, stall) => {}
        }
    }
    let ending = outbox.ending().unwrap_or(Ending::Lost);
    core.counters.add(Count::ReadersCut, matches!(ending, Ending::Slow(_)).into());
    // Boxed, as is admission, so that a connection does not carry room for it all its life.
    let _ = Box::pin(timeout(LINGER, writer.close(ending.outcome()))).await;
}

/// Reads until the connection ends, whoever ends it, and then leaves the writer a little time.
async fn listen(core: &Arc<Core>, arrival: Arrival, reader: &mut impl Reader, outbox: &Outbox) {
    let reading = async {
        if let Some(session) = Box::pin(admission::admit(core, arrival, reader, outbox)).await {
            session.run(reader).await;
        }
    };
    tokio::select! {
        biased;
        () = outbox.ended() => {}
        () = reading => {}
    }
    sleep(LINGER).await;
}

/// Returns once the connection has ended, and all that can be written is.
async fn write(outbox: &Outbox, writer: &mut impl Writer, stall: Duration) {
    let mut batch = Vec::new();
    loop {
        outbox.next_batch(&mut batch).await;
        if batch.is_empty() {
            return;
        }
        // Not polled unless the write blocks, so a write that does not costs no timer.
        let stalled = async {
            outbox.block();
            sleep(stall).await;
        };
        let written = tokio::select! {
            biased;
            written = writer.write(&batch) => written,
            () = stalled => return outbox.abort(Ending::Slow(Outcome::TimedOut)),
        };
        if written.is_err() {
            if outbox.ending().is_none() {
                sleep(LAST_READ).await;
            }
            return outbox.abort(Ending::Lost);
        }
        batch.clear();
        batch.shrink_to(IDLE_BATCH);
    }
}

/// Polls `future` only after it was itself woken, so that a delivery does not also cost an attempt to read.
fn when_woken<F: Future>(mut future: Pin<&mut F>) -> impl Future<Output = F::Output> {
    let bell = Arc::new(Bell { rung: AtomicBool::new(true), task: AtomicWaker::new() });
    let waker = Waker::from(bell.clone());
    poll_fn(move |context| {
        bell.task.register(context.waker());
        if !bell.rung.swap(false, Ordering::AcqRel) {
            return Poll::Pending;
        }
        future.as_mut().poll(&mut Context::from_waker(&waker))
    })
}

struct Bell {
    rung: AtomicBool,
    task: AtomicWaker,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.rung.store(true, Ordering::Release);
        self.task.wake();
    }
}
