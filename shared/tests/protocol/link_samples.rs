//! Version 1 of both control links. `links-1.json` only ever gains samples: other releases send these bytes.

use std::{collections::BTreeSet, fmt::Debug, sync::LazyLock};

use muster_shared::{
    Outcome,
    control::{self, Cutoff},
    gateway,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    control_link::{assert_matches, command_of},
    vector_file::Fields,
};

static SAMPLES: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("links-1.json")).unwrap());

fn assert_pinned<T>(list: &str, message_of: impl Fn(&Value) -> T)
where
    T: Serialize + DeserializeOwned + PartialEq + Debug,
{
    for sample in SAMPLES.list(list) {
        assert_matches(message_of(sample), sample);
        let longer = [&sample.bytes("frame")[4..], b"\x05later"].concat();
        assert_eq!(control::decode(&longer), Ok(message_of(sample)));
    }
}

/// Serde names an enum's variants when it meets an unknown one.
fn assert_complete<T: DeserializeOwned + Debug>(list: &str) {
    let error = serde_json::from_str::<T>("\"none\"").unwrap_err().to_string();
    let variants: BTreeSet<_> = error.split('`').skip(3).step_by(2).collect();
    let names = SAMPLES.list(list).iter().map(|sample| match &sample["message"] {
        Value::Object(message) => message.keys().next().unwrap(),
        name => name.as_str().unwrap(),
    });
    assert_eq!(names.collect::<BTreeSet<_>>(), variants, "add a sample of each new message");
}

#[test]
fn every_message_keeps_its_bytes_and_may_gain_fields() {
    assert_pinned::<control::Hello>("hello", |sample| sample.field("message"));
    assert_pinned::<control::Welcome>("mediator_welcome", |sample| sample.field("message"));
    assert_pinned("mediator_commands", command_of);
    assert_pinned::<control::Event>("mediator_events", |sample| sample.field("message"));
    assert_pinned::<gateway::Welcome>("gateway_welcome", |sample| sample.field("message"));
    assert_pinned::<gateway::Command>("gateway_commands", |sample| sample.field("message"));
    assert_pinned::<gateway::Event>("gateway_events", |sample| sample.field("message"));
}

#[test]
fn every_message_has_a_sample() {
    assert_complete::<control::Command>("mediator_commands");
    assert_complete::<control::Event>("mediator_events");
    assert_complete::<gateway::Command>("gateway_commands");
    assert_complete::<gateway::Event>("gateway_events");
}

#[test]
fn a_cut_with_a_later_releases_outcome_still_cuts() {
    let sample = SAMPLES.list("mediator_commands").iter().find(|sample| sample["message"]["Cut"].is_object());
    let mut frame = sample.unwrap().bytes("frame");
    *frame.last_mut().unwrap() = 200;
    let (known, outcome) = (sample.unwrap()["message"].field("Cut"), Outcome::Unknown);
    assert_eq!(control::decode(&frame[4..]), Ok(control::Command::Cut(Cutoff { outcome, ..known })));
}
