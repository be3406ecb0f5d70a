//! Control messages, and their frames on a stream.

use std::{fmt::Debug, time::Duration};

use muster_shared::{
    AttemptId, Epoch, RelayPolicy, SessionId, Subject, TenantId, Timestamp,
    control::{self, *},
};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    generate::{self, seeded},
    vector_file::{Fields, VECTORS},
};

fn framed(message: &impl Serialize) -> Vec<u8> {
    let mut frame = Vec::new();
    control::encode(message, &mut frame);
    frame
}

pub(crate) fn assert_matches<T: Serialize + DeserializeOwned + PartialEq + Debug>(
    message: T,
    vector: &Value,
) {
    let frame = vector.bytes("frame");
    assert_eq!(hex::encode(framed(&message)), vector.text("frame"), "{message:?}");
    assert_eq!(decode(next_frame(&mut &frame[..]).unwrap().unwrap()), Ok(message));
}

/// A ticket has no JSON form of its own, so it is read apart from the other fields.
pub(crate) fn command_of(vector: &Value) -> Command {
    let Some(fields) = vector["message"].get("OpenAttempt") else { return vector.field("message") };
    let mut without_ticket = fields.clone();
    without_ticket["ticket"] = "".into();
    let grant = serde::Deserialize::deserialize(&without_ticket).unwrap();
    Command::OpenAttempt(AttemptGrant { ticket: fields.blob("ticket"), ..grant })
}

fn attempt_grant() -> impl Strategy<Value = AttemptGrant> {
    let relay = (select(RelayPolicy::ALL), any::<u32>(), any::<u64>()).prop_map(
        |(policy, route_bytes_per_s, tenant_bytes_per_s)| RelayTerms {
            policy,
            route_bytes_per_s,
            tenant_bytes_per_s,
        },
    );
    let capabilities = [(); 3].map(|()| generate::capability());
    (any::<([[u8; 16]; 3], [u8; 8], u64)>(), capabilities, generate::blob(), relay).prop_map(
        |((ids, epoch, time), [presence, host, client], ticket, relay)| AttemptGrant {
            attempt: AttemptId::from_bytes(ids[0]),
            epoch: Epoch::from_bytes(epoch),
            tenant: TenantId::from_bytes(ids[1]),
            presence: presence.id,
            subject: Subject::from_bytes(ids[2]),
            host,
            client,
            ticket,
            expires_at: Timestamp(time),
            relay,
        },
    )
}

fn command() -> impl Strategy<Value = Command> {
    let presence = (generate::capability(), any::<([u8; 16], [u8; 16], Duration, u64)>()).prop_map(
        |(capability, (tenant, session, fresh_for, time))| PresenceGrant {
            capability,
            tenant: TenantId::from_bytes(tenant),
            session: SessionId::from_bytes(session),
            fresh_for,
            expires_at: Timestamp(time),
        },
    );
    prop_oneof![
        presence.prop_map(Command::GrantPresence),
        generate::capability().prop_map(|capability| Command::RevokePresence(capability.id)),
        attempt_grant().prop_map(Command::OpenAttempt),
        (any::<[u8; 16]>(), generate::outcome())
            .prop_map(|(id, outcome)| Command::EndAttempt { attempt: AttemptId::from_bytes(id), outcome }),
        Just(Command::QueryStats),
        generate::advice().prop_map(|advice| Command::SetStandbys(advice.standbys)),
        any::<bool>().prop_map(Command::Evacuate),
    ]
}

/// Whatever decodes can be written again, and then reads the same.
fn assert_stable<T: Serialize + DeserializeOwned + PartialEq + Debug>(body: &[u8]) {
    if let Ok(message) = decode::<T>(body) {
        assert_eq!(decode(&framed(&message)[4..]), Ok(message));
    }
}

fn assert_stable_as_any(body: &[u8]) {
    assert_stable::<Hello>(body);
    assert_stable::<Welcome>(body);
    assert_stable::<Command>(body);
    assert_stable::<Event>(body);
}

#[test]
fn the_vectors_match() {
    for vector in VECTORS.list("control") {
        match vector.text("type") {
            "hello" => assert_matches::<Hello>(vector.field("message"), vector),
            "welcome" => assert_matches::<Welcome>(vector.field("message"), vector),
            "command" => assert_matches(command_of(vector), vector),
            "event" => assert_matches::<Event>(vector.field("message"), vector),
            other => panic!("no control message is called {other}"),
        }
    }
}

#[test]
fn a_frame_over_the_limit_is_refused_from_its_length_alone() {
    let first =
        |length: usize| next_frame(&mut &(length as u32).to_be_bytes()[..]).map(|body| body.is_some());
    assert_eq!(first(MAX_FRAME_BYTES), Ok(false));
    assert_eq!(first(MAX_FRAME_BYTES + 1), Err(FrameError::TooLarge(MAX_FRAME_BYTES + 1)));
}

#[test]
fn a_later_release_may_add_messages_and_fields() {
    let bytes = [framed(&(99u8, "a new command")), framed(&(Command::QueryStats, "a new field"))].concat();
    let stream = &mut &bytes[..];
    let mut next = || decode::<Command>(next_frame(stream).unwrap().unwrap());
    assert_eq!([next(), next()], [Err(FrameError::Undecodable), Ok(Command::QueryStats)]);
}

#[test]
fn absurd_counts_and_durations_are_refused() {
    assert_eq!(decode::<Event>(&framed(&(5u8, u64::MAX))[4..]), Err(FrameError::Undecodable));
    let endless = framed(&(0u8, [[0u8; 16]; 5], u64::MAX, u32::MAX, 0u64));
    assert_eq!(decode::<Command>(&endless[4..]), Err(FrameError::Undecodable));
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn commands_survive_any_split_of_the_stream(
        commands in vec(command(), 1..8),
        sizes in vec(1..200usize, 1..8),
    ) {
        let mut written = Vec::new();
        commands.iter().for_each(|command| control::encode(command, &mut written));
        let (mut unsent, mut sizes) = (&written[..], sizes.into_iter().cycle());
        let (mut buffer, mut received) = (Vec::new(), Vec::<Command>::new());
        while !unsent.is_empty() {
            buffer.extend(unsent.split_off(..sizes.next().unwrap().min(unsent.len())).unwrap());
            let mut stream = &buffer[..];
            while let Some(body) = next_frame(&mut stream)? {
                received.push(decode(body)?);
            }
            buffer = stream.to_vec();
        }
        prop_assert_eq!((received, buffer), (commands, Vec::new()));
    }

    #[test]
    fn a_cut_command_is_refused(command in command(), at: Index) {
        let body = &framed(&command)[4..];
        prop_assert_eq!(decode::<Command>(&body[..at.index(body.len())]), Err(FrameError::Undecodable));
    }

    #[test]
    fn an_arbitrary_stream_gives_up_only_whole_frames(
        length in prop_oneof![0..40u32, any::<u32>()],
        rest in generate::bytes(40),
        cut in 0..60usize,
    ) {
        let mut bytes = [&length.to_be_bytes()[..], &rest].concat();
        bytes.truncate(cut);
        let mut stream = &bytes[..];
        match next_frame(&mut stream) {
            Ok(Some(body)) => prop_assert_eq!((body, stream), bytes[4..].split_at(length as usize)),
            _ => prop_assert_eq!(stream, &bytes[..]),
        }
    }

    #[test]
    fn arbitrary_bodies_are_read_or_refused(body in generate::plausible_bytes(300), at: Index, byte: u8) {
        assert_stable_as_any(&body);
        for vector in VECTORS.list("control") {
            let body = &mut vector.bytes("frame")[4..];
            *at.get_mut(body) = byte;
            assert_stable_as_any(body);
        }
    }
}
