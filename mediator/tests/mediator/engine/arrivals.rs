//! What the API is told of each peer, for its timelines.

use muster_shared::{Mapping, Outcome, control::Arrival};

use super::*;

fn seen(from: &str, heard_at: Timestamp, proven_at: Option<Timestamp>, mapping: Mapping) -> Arrival {
    Arrival { heard_at: Some(heard_at), proven_at, network: Some(at(from).ip().into()), mapping }
}

#[test]
fn an_introduction_says_when_and_where_each_peer_turned_up() {
    let mut bench = Bench::new();
    let (AttemptGrant { attempt, .. }, [mut host, mut client]) = bench.open_attempt();
    let start = bench.now;
    client.request.report.nat.mapping = Mapping::Random;
    bench.prove(&mut host, HOST);
    bench.fetch_cookie(&mut client, "192.0.2.200:1");
    bench.pass(1);
    bench.prove(&mut client, CLIENT);
    let host = seen(HOST, start, Some(start), Mapping::Unknown);
    let client = seen(CLIENT, start, Some(bench.now), Mapping::Random);
    bench.apply(Command::EndAttempt { attempt, outcome: Outcome::HostRejected });
    bench.pass(30);
    assert_eq!(bench.arrivals, [Event::Arrivals { attempt, host, client }]);
}

#[test]
fn a_peer_that_cannot_receive_is_told_apart_from_one_that_never_came() {
    for is_ended in [false, true] {
        let mut bench = Bench::new();
        let (AttemptGrant { attempt, .. }, [mut host, mut client]) = bench.open_attempt();
        let mut forged = host.seal();
        forged[40] ^= 1;
        bench.assert_dropped(HOST, &forged, DropReason::BadTag);
        bench.fetch_cookie(&mut client, CLIENT);
        let client = seen(CLIENT, bench.now, None, Mapping::Unknown);
        if is_ended {
            bench.apply(Command::EndAttempt { attempt, outcome: Outcome::HostRejected });
        }
        assert_eq!(bench.arrivals.len(), usize::from(is_ended));
        bench.pass(30);
        assert_eq!(bench.arrivals, [Event::Arrivals { attempt, host: Arrival::default(), client }]);
    }
}
