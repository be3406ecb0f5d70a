//! Attempts are opened, refused, ended and forgotten.

use muster_shared::{Capability, Outcome, Shard, TenantId};

use super::*;

#[track_caller]
fn assert_refused(bench: &mut Bench, grant: AttemptGrant, outcome: Outcome) {
    let attempt = grant.attempt;
    assert_eq!(bench.apply(Command::OpenAttempt(grant)).events, [Event::AttemptRefused { attempt, outcome }]);
}

#[test]
fn each_refusal_has_its_outcome_and_opens_nothing() {
    let mut bench = Bench::new();
    let (taken, _) = bench.open_attempt();
    let (silent, _) = bench.grant_presence();
    let good = bench.draft_attempt();
    let stray = Capability::random_in(Shard(6), &mut bench.rng);
    let cases = [
        (AttemptGrant { epoch: Epoch::from_bytes([2; 8]), ..good.clone() }, Outcome::Unavailable),
        (AttemptGrant { expires_at: bench.now, ..good.clone() }, Outcome::TimedOut),
        (AttemptGrant { presence: taken.host.id, ..good.clone() }, Outcome::HostUnreachable),
        (AttemptGrant { presence: silent.capability.id, ..good.clone() }, Outcome::HostUnreachable),
        (AttemptGrant { tenant: TenantId::of("other/dev"), ..good.clone() }, Outcome::Forbidden),
        (AttemptGrant { host: stray, ..good.clone() }, Outcome::InvalidRequest),
        (AttemptGrant { host: good.client.clone(), ..good.clone() }, Outcome::InvalidRequest),
        (AttemptGrant { host: taken.client, ..good.clone() }, Outcome::InvalidRequest),
        (AttemptGrant { host: silent.capability, ..good.clone() }, Outcome::InvalidRequest),
    ];
    for (grant, outcome) in cases {
        assert_refused(&mut bench, grant, outcome);
    }
    let [_, mut client] = Holder::of_attempt(&good);
    bench.assert_dropped(CLIENT, &client.seal(), DropReason::UnknownCapability);
    bench.pass(15);
    assert_refused(&mut bench, good, Outcome::HostUnreachable);
}

#[test]
fn a_full_table_refuses_until_an_attempt_expires() {
    let mut bench = Bench::with(Settings::new(EPOCH, GRANT_KEY, 9, 1, 9));
    let (first, _) = bench.introduce();
    let second = bench.draft_attempt();
    assert_refused(&mut bench, second, Outcome::Overloaded);
    bench.open(&first);
    assert_eq!(bench.pass(21), []);
    bench.introduce();
}

#[test]
fn a_resync_revives_nothing() {
    let mut bench = Bench::new();
    let (grant, [_, mut client]) = bench.introduce();
    bench.open(&grant);
    bench.assert_dropped(ELSEWHERE, &client.seal(), DropReason::Spent);
    assert_eq!(bench.send(CLIENT, &client.seal()).events, []);

    bench.apply(Command::EndAttempt { attempt: grant.attempt, outcome: Outcome::Closed });
    bench.open(&grant);
    assert_eq!(notice(&bench.send(CLIENT, &client.seal()), &client), NoticeBody::Ended(Outcome::Closed));

    bench.pass(21);
    assert_refused(&mut bench, grant, Outcome::TimedOut);
    bench.assert_dropped(CLIENT, &client.seal(), DropReason::UnknownCapability);
}

#[test]
fn a_declined_client_is_told_why_and_learns_no_address() {
    let mut bench = Bench::new();
    let (grant, [mut host, mut client]) = bench.open_attempt();
    let ended = NoticeBody::Ended(Outcome::HostRejected);
    bench.prove(&mut client, CLIENT);
    let end = Command::EndAttempt { attempt: grant.attempt, outcome: Outcome::HostRejected };
    assert_eq!(notices(&bench.apply(end.clone()), &client), [(at(CLIENT), ended.clone())]);
    assert_eq!(bench.apply(end), Collected::default());

    let out = bench.prove(&mut host, HOST);
    assert_eq!((notice(&out, &host), out.datagrams.len(), out.events), (ended.clone(), 1, vec![]));
    assert_eq!(notice(&bench.send(CLIENT, &client.seal()), &client), ended);
    assert_eq!(bench.pass(21), []);
}

#[test]
fn an_attempt_that_runs_out_says_who_came() {
    let mut bench = Bench::new();
    let (AttemptGrant { attempt, .. }, [_, mut client]) = bench.open_attempt();
    bench.prove(&mut client, CLIENT);
    assert_eq!(bench.pass(19), []);
    assert_eq!(bench.pass(2), [Event::AttemptExpired { attempt, host_arrived: false, client_arrived: true }]);
    assert_eq!(bench.engine.counters().attempts, 0);
}

#[test]
fn a_presence_gone_stale_ends_the_attempt_for_both() {
    let mut bench = Bench::new();
    let (_, [mut host, mut client]) = bench.open_attempt();
    let ended = NoticeBody::Ended(Outcome::HostUnreachable);
    bench.prove(&mut host, HOST);
    bench.pass(15);
    let out = bench.prove(&mut client, CLIENT);
    assert_eq!(
        (notice(&out, &host), notice(&out, &client), out.events),
        (ended.clone(), ended.clone(), vec![])
    );
    assert_eq!(notice(&bench.send(CLIENT, &client.seal()), &client), ended);
}
