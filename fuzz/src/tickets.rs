//! Tickets, relay grants, bearer credentials and join grants. Nothing is admitted but what was issued.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use muster_shared::{
    Blob, Epoch, PeerKey, Secret, Timestamp, Token,
    http::{JoinGrant, ServerRegistration},
    room::{JOIN_TICKET_PREFIX, RoomId},
    ticket::{Audience, Door, RoomClaims, ServerId, TicketError, TicketId},
};
use serde::{Deserialize, Serialize};

use crate::{
    issuer::{Claims, Issuer},
    mediator::Bench,
    service::{Attempt, Service},
    steps::edited,
};

static ISSUED: LazyLock<(Service, Attempt)> = LazyLock::new(|| {
    let mut service = Service::new();
    let attempt = service.attempt(PeerKey::from_bytes([1; 32]), PeerKey::from_bytes([2; 32]));
    (service, attempt)
});

/// The input is tried as each credential, and as edits to an honest one.
pub fn check(input: &[u8]) {
    let (service, attempt) = &*ISSUED;
    connection_ticket(service, attempt, input);
    join_ticket(service, attempt, input);
    relay_grant(input);
    bearer_credential(input);
    join_grant(attempt, input);
}

fn connection_ticket(service: &Service, Attempt { claims, ticket, .. }: &Attempt, input: &[u8]) {
    let audience = Audience {
        tenant: claims.tenant,
        session: claims.audience,
        epoch: claims.host_epoch,
        host_key: claims.host_key,
        keys: vec![service.signer.public_key()],
    };
    for shown in [input, &edited(ticket, input)] {
        assert_eq!(audience.verify(shown, service.now).ok(), (*shown == ticket[..]).then_some(*claims));
    }
}

fn join_ticket(service: &Service, attempt: &Attempt, input: &[u8]) {
    let host = &service.registration;
    let claims = RoomClaims {
        tenant: host.tenant_id,
        id: TicketId::from_bytes([1; 16]),
        audience: ServerId::from_bytes([2; 16]),
        epoch: Epoch::from_bytes([3; 8]),
        room: RoomId(4),
        capacity: 5,
        subject: attempt.claims.subject,
        expires_at: attempt.claims.expires_at,
    };
    let server = ServerRegistration {
        id: claims.audience,
        lease: host.lease.clone(),
        tenant_id: claims.tenant,
        epoch: claims.epoch,
        presence: host.presence.clone(),
        presence_interval_ms: host.presence_interval_ms,
        renewal: host.renewal.clone(),
    };
    let honest = service.signer.sign_room(&claims);
    for shown in variants(&honest, JOIN_TICKET_PREFIX, input) {
        let mut door = Door::new(&server);
        let admitted = door.admit(&shown, service.now).ok();
        assert_eq!(admitted, (shown.trim() == honest.expose()).then_some(claims));
        assert!(admitted.is_none() || door.admit(&shown, service.now) == Err(TicketError::Spent));
    }
}

/// The bind's own seal is valid, so only the grant can be at fault.
fn relay_grant(input: &[u8]) {
    let (mut bench, _, [mut player, _]) = Bench::populated();
    let honest = player.holder.grant.clone().unwrap();
    for grant in [input, &edited(&honest, input)].into_iter().filter(|grant| **grant != honest[..]) {
        if let Some(grant) = Blob::new(grant) {
            player.holder.grant = Some(grant);
            bench.assert_ignored(0, &player.holder.seal());
        }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Sample(Timestamp, String);

impl Claims for Sample {
    const PREFIX: &str = "mp1.";
}

fn bearer_credential(input: &[u8]) {
    let issuer = Issuer::new(&Secret::from_bytes([1; 32]).into(), &Secret::from_bytes([2; 32]));
    let claims = Sample(Timestamp(7), "player".into());
    let honest = issuer.issue(&claims);
    for shown in variants(&honest, Sample::PREFIX, input) {
        assert_eq!(issuer.verify(&shown).as_ref(), (shown == honest.expose()).then_some(&claims));
    }
}

/// It is not signed, so all that it promises is a round trip.
fn join_grant(attempt: &Attempt, input: &[u8]) {
    let honest = JoinGrant { meeting: attempt.meeting.clone(), report_token: Token::new("token") }.encode();
    for grant in variants(&honest, "mg1.", input).iter().filter_map(|text| JoinGrant::decode(text).ok()) {
        assert_eq!(JoinGrant::decode(grant.encode().expose()), Ok(grant));
    }
}

/// The input as text and in Base64, and `honest` with its text and with its bytes edited.
fn variants(honest: &Token, prefix: &str, input: &[u8]) -> [String; 4] {
    let inner = BASE64_URL_SAFE_NO_PAD.decode(honest.expose().strip_prefix(prefix).unwrap()).unwrap();
    let wrap = |bytes: &[u8]| format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(bytes));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    [text(input), wrap(input), text(&edited(honest.expose().as_bytes(), input)), wrap(&edited(&inner, input))]
}
