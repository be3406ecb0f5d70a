//! Running workers allocate nothing for a datagram.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use muster_shared::{
    Outcome, TenantId,
    control::{Command, Cutoff},
    wire::NoticeBody,
};
use nix::sys::socket::{setsockopt, sockopt::UdpGsoSegment};

use super::{
    offload::{send_batch, wrap_all},
    relaying::{End, RELAYED, assert_play},
    service::{Peer, now},
    *,
};

static COUNTING: AtomicBool = AtomicBool::new(false);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: CountsWorkers = CountsWorkers;

struct CountsWorkers;

#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for CountsWorkers {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if COUNTING.load(SeqCst) {
            let mut thread_name = [0_u8; 16];
            // SAFETY: a thread's name has at most 16 bytes.
            unsafe { libc::prctl(libc::PR_GET_NAME, thread_name.as_mut_ptr()) };
            ALLOCATIONS.fetch_add(thread_name.starts_with(b"worker-").into(), SeqCst);
        }
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn allocations_during(work: impl FnOnce()) -> usize {
    COUNTING.store(true, SeqCst);
    work();
    COUNTING.store(false, SeqCst);
    ALLOCATIONS.swap(0, SeqCst)
}

/// Reports, forgeries, junk, and a batch whose second datagram is mis-steered.
fn keep_busy(host: &mut Peer) {
    for _ in 0..100 {
        let mut forged = host.holder.seal();
        forged[40] ^= 1;
        let mut stray = forged.clone();
        stray[4] += 1;
        setsockopt(&host.socket, UdpGsoSegment, &(forged.len() as i32)).unwrap();
        host.socket.send(&[forged, stray, b"junk".to_vec()].concat()).unwrap();
        host.send();
        host.assert_present();
    }
}

#[test]
fn workers_allocate_nothing_per_datagram() {
    let _alone = WORKERS.write().unwrap_or_else(PoisonError::into_inner);
    for config in setups() {
        let mut service = Service::start(&config);
        let mut successor = Service::start(&config);
        successor.api.metric("routes", None);
        let (mut sessions, mut listed) = (Vec::new(), Vec::new());
        let for_commands = allocations_during(|| {
            for shard in 0..3 {
                let (presence, host) = service.present_host(shard);
                listed.push(presence.session);
                sessions.push((host, service.open_attempt_on(RELAYED, &presence, [service.address(); 2])));
            }
            service.api.metric("attempts", None);
        });
        assert!(for_commands > 0, "the counter does not see the workers");
        let mut played = Vec::new();
        let for_datagrams = allocations_during(|| {
            for (mut host, peers) in sessions {
                let mut ends = End::meet(peers);
                assert_play(&mut ends);
                let batch = wrap_all(&mut ends[0], &[100; 40]);
                send_batch(&ends[0], &batch);
                batch.iter().for_each(|datagram| ends[1].assert_hears(datagram));
                keep_busy(&mut host);
                // The second mediator has had no command, so the binds alone open its routes.
                for mediator in [service.address(), successor.address()] {
                    ends.iter_mut().for_each(|end| end.rebind(mediator));
                    assert_play(&mut ends);
                }
                played.push(ends);
            }
            service.await_total("drops_total", Some("unknown_capability"), 300);
            let (tenant, outcome) = (TenantId::of("demo/dev"), Outcome::Revoked);
            successor.api.send(&Command::SetTerms { tenant, terms: RELAYED });
            for session in [listed.first().copied(), None] {
                successor.api.send(&Command::Cut(Cutoff {
                    tenant,
                    session,
                    subject: None,
                    at: now(),
                    outcome,
                }));
            }
            for End { socket, player } in played.into_iter().flatten() {
                assert_eq!(Peer { socket, holder: player.holder }.hear().body, NoticeBody::Ended(outcome));
            }
        });
        assert_eq!(for_datagrams, 0);
    }
}
