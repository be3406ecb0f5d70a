//! What the SDK repeats, and what it does not ask for twice.

use std::{fs, time::Duration};

use muster_sdk::{Browse, Client, Credential, Decision, HostOptions, Outcome};
use nix::sys::signal::Signal;

use crate::{
    proxy::{Fault, Proxy},
    rig::{self, Host},
};

fn guest(proxy: &Proxy, tenant: &str) -> Client {
    Client::new(&proxy.url, Credential::Guest { tenant: tenant.into() }).unwrap()
}

#[test]
fn a_lost_answer_costs_no_second_listing_and_no_second_seat() {
    let service = rig::service();
    let proxy = Proxy::before(&service);
    let requests = ["POST /v1/sessions ", "POST /v1/joins "];
    requests.iter().for_each(|request| proxy.spoil(request, Fault::LoseAnswer));
    let mut options = HostOptions::new("duel");
    options.capacity = Some(1);
    let host = Host::new(&Client::new(&proxy.url, rig::key(&service)).unwrap(), options, |_| Decision::Admit);
    host.join(&guest(&proxy, &service.tenant)).unwrap().exchange(&host, b"only once");
    for request in requests {
        let [first, second] = &proxy.seen(request)[..] else { panic!("{request} was not sent twice") };
        assert_eq!(first.header("idempotency-key").unwrap(), second.header("idempotency-key").unwrap());
    }
    assert_eq!(service.metric("muster_mediator_presences").unwrap(), 1);
}

#[test]
fn a_short_retry_after_is_waited_out_and_a_long_one_is_passed_on() {
    let service = rig::service();
    let proxy = Proxy::before(&service);
    let guest = guest(&proxy, &service.tenant);
    proxy.spoil("GET /v1/sessions", Fault::RetryAfter(1));
    assert_eq!(rig::listings(&guest), []);
    proxy.spoil("GET /v1/sessions", Fault::RetryAfter(60));
    let error = guest.browse(&Browse::default()).unwrap_err();
    assert_eq!((error.outcome(), error.retry_after()), (Outcome::RateLimited, Some(Duration::from_secs(60))));

    let [refused, repeated, _] = &proxy.seen("GET /v1/sessions")[..] else { panic!("not three requests") };
    assert!(repeated.at >= refused.at + Duration::from_secs(1));
    assert_eq!(proxy.seen("POST /v1/tokens").len(), 1);
}

#[test]
fn a_host_uses_the_lease_that_its_last_renewal_gave() {
    let mut service = rig::options().set("[api]", "lease_seconds = 6").start().unwrap();
    let proxy = Proxy::before(&service);
    (0..100).for_each(|_| proxy.spoil("/events", Fault::RetryAfter(0)));
    let studio = Client::new(&proxy.url, rig::key(&service)).unwrap();
    let game = studio.host(HostOptions::new("match"), |_| Decision::Admit).unwrap();
    // Each renewal gives another lease, but its start names the key that it was issued under.
    let start = "Bearer ml1.".len() + 5;
    let lease = |request| Some(proxy.seen(request).last()?.header("authorization")?[..start].to_owned());
    let first = rig::until("it asks for its events", || lease("/events"));

    let file = service.dir().join("secrets/token-key");
    fs::write(&file, format!("{}\n{}", hex::encode([7; 32]), fs::read_to_string(&file).unwrap())).unwrap();
    service.up.signal(Signal::SIGHUP).unwrap();
    let fresh = rig::until("the lease is a new one", || lease("/renew ").filter(|lease| *lease != first));
    proxy.heal();
    drop(Host::once_listed(game));
    assert_eq!([lease("/events").unwrap(), lease("DELETE /v1/sessions").unwrap()], [&*fresh; 2]);
    assert_eq!(proxy.seen("POST /v1/sessions ").len(), 1, "it listed the match again");
}
