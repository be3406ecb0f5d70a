//! Signing and verifying connection tickets.

use divan::{Bencher, black_box};
use muster_shared::{
    AttemptId, Epoch, KeyHash, Secret, SessionId, Subject, TenantId, Timestamp,
    ticket::{Audience, Claims, TicketSigner},
};
use rand::{SeedableRng, rngs::StdRng};

fn signer_and_claims() -> (TicketSigner, Claims) {
    let rng = &mut StdRng::seed_from_u64(1);
    let claims = Claims {
        tenant: TenantId::of("demo/dev"),
        attempt: AttemptId::random(rng),
        audience: SessionId::random(rng),
        host_epoch: Epoch::random(rng),
        subject: Subject::random(rng),
        host_key: KeyHash::random(rng),
        client_key: KeyHash::random(rng),
        expires_at: Timestamp(1),
    };
    (TicketSigner::new(&Secret::random(rng)), claims)
}

#[divan::bench]
fn sign(bencher: Bencher) {
    let (signer, claims) = signer_and_claims();
    bencher.bench(|| signer.sign(black_box(&claims)));
}

#[divan::bench]
fn verify(bencher: Bencher) {
    let (signer, claims) = signer_and_claims();
    let Claims { tenant, audience: session, host_epoch: epoch, host_key, .. } = claims;
    let audience = Audience { tenant, session, epoch, host_key, keys: vec![signer.public_key()] };
    let ticket = signer.sign(&claims);
    bencher.bench(|| audience.verify(black_box(&ticket), Timestamp(0)).unwrap());
}
