//! Ids, words and join grants, as people paste them.

use std::{fmt::Debug, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use muster_shared::{
    AttemptId, InvalidText, Mapping, Outcome, Path, PeerKey, RelayPolicy, Role, Secret, SessionId, Subject,
    TenantId, Timestamp, Token,
    http::{HostEvent, JoinGrant, Mediator, Meeting, Offer, Traversal},
};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{from_value, json};

use crate::generate::{self, seeded};

pub(crate) fn join_grant() -> impl Strategy<Value = JoinGrant> {
    let mediator = (vec(generate::address(), 0..3), vec(generate::address(), 0..3))
        .prop_map(|(addresses, observers)| Mediator { addresses, observers, bridges: Vec::new() });
    let plain = any::<([[u8; 16]; 2], [u8; 32], [bool; 2], [u64; 2])>();
    (plain, generate::capability(), mediator, generate::secret(), select(RelayPolicy::ALL), "[!-~]{32}")
        .prop_map(
            |(
                (ids, key, [port_prediction, many_sockets], times),
                capability,
                mediator,
                link_secret,
                relay,
                token,
            )| {
                let meeting = Meeting {
                    attempt: AttemptId::from_bytes(ids[0]),
                    tenant_id: TenantId::from_bytes(ids[1]),
                    capability,
                    mediator,
                    peer_key: PeerKey::from_bytes(key),
                    link_secret,
                    relay,
                    traversal: Traversal { port_prediction, many_sockets },
                    issued_at_ms: Timestamp(times[0]),
                    expires_at_ms: Timestamp(times[1]),
                };
                JoinGrant { meeting, report_token: Token::new(token) }
            },
        )
}

fn assert_words_read_back<T>(all: &[T])
where
    T: ToString + FromStr<Err = InvalidText> + Serialize + DeserializeOwned + PartialEq + Debug + Copy,
{
    for value in all {
        let word = value.to_string();
        assert_eq!(json!(value), json!(word));
        assert_eq!(from_value::<T>(json!(word)).unwrap(), *value);
        assert_eq!(format!(" {}\r\n", word.to_uppercase()).parse(), Ok(*value));
        assert!("?".parse::<T>().unwrap_err().to_string().contains(&word));
    }
}

#[test]
fn words_read_back_in_any_case_and_errors_list_them() {
    assert_words_read_back(Outcome::ALL);
    assert_words_read_back(Path::ALL);
    assert_words_read_back(Role::ALL);
    assert_words_read_back(RelayPolicy::ALL);
    assert_words_read_back(Mapping::ALL);
}

#[test]
fn a_tenant_name_ignores_case_and_spaces_around_it() {
    assert_eq!(TenantId::of(" Demo/DEV\r\n"), TenantId::of("demo/dev"));
    assert_ne!(TenantId::of("demo/dev2"), TenantId::of("demo/dev"));
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn an_id_reads_back_from_text_and_json(bytes: [u8; 16]) {
        let (id, digits) = (SessionId::from_bytes(bytes), hex::encode(bytes));
        prop_assert_eq!((id.to_string(), json!(id)), (digits.clone(), json!(digits)));
        prop_assert_eq!(from_value::<SessionId>(json!(digits))?, id);
        prop_assert_eq!(format!("\t{} \r\n", digits.to_uppercase()).parse(), Ok(id));
    }

    #[test]
    fn only_the_right_count_of_digits_is_an_id(text in "[0-9a-fA-F]{30,33}|[0-9a-f]{29,31}.|.{0,40}") {
        let digits = text.trim();
        let valid = digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        let error = text.parse::<SessionId>().err().map(|error| error.to_string());
        prop_assert_eq!(error.as_deref(), (!valid).then_some("expected 32 hexadecimal digits"));
    }

    #[test]
    fn a_new_word_is_unknown_only_where_the_list_may_grow(word in "x.{0,20}") {
        prop_assert!(word.parse::<Outcome>().is_err());
        prop_assert_eq!(from_value::<Outcome>(json!(word))?, Outcome::Unknown);
        prop_assert_eq!(from_value::<Path>(json!(word))?, Path::Unknown);
        prop_assert_eq!(from_value::<Mapping>(json!(word))?, Mapping::Unknown);
        prop_assert!(from_value::<Role>(json!(word)).is_err());
        prop_assert!(from_value::<RelayPolicy>(json!(word)).is_err());
    }

    #[test]
    fn a_grant_reads_back_when_pasted_whole(grant in join_grant(), at: Index) {
        let token = grant.encode();
        let text = token.expose();
        prop_assert_eq!(JoinGrant::decode(&format!(" {text}\r\n")), Ok(grant));
        prop_assert!(JoinGrant::decode(&text[..at.index(text.len())]).is_err());
    }

    #[test]
    fn arbitrary_text_is_no_grant(text in ".{0,60}", bytes in generate::bytes(60)) {
        for text in [format!("mg1.{text}"), format!("mg1.{}", BASE64_URL_SAFE_NO_PAD.encode(bytes)), text] {
            prop_assert!(JoinGrant::decode(&text).unwrap_err().to_string().contains("mg1."));
        }
    }

    #[test]
    fn an_offer_reads_back_with_its_meeting_inline(grant in join_grant(), subject: [u8; 16], guest: bool) {
        let (subject, secret) = (Subject::from_bytes(subject), grant.meeting.link_secret.clone());
        let event = HostEvent::Attempt(Box::new(Offer { subject, guest, replaces: false, meeting: grant.meeting }));
        let written = json!(event);
        prop_assert_eq!(&written["type"], "attempt");
        prop_assert_eq!(from_value::<Secret>(written["link_secret"].clone())?, secret);
        prop_assert_eq!(serde_json::from_str::<HostEvent>(&written.to_string())?, event);
    }
}
