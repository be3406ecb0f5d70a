//! Both control links: the framing, every message, and an engine that obeys the commands.

use std::{fmt::Debug, iter, time::Duration};

use muster_shared::{control, gateway};
use serde::{Serialize, de::DeserializeOwned};

use crate::mediator::{Bench, assert_upgradable};

/// The input is a stream of frames.
pub fn check(input: &[u8]) {
    let (mut stream, mut commands) = (input, Vec::new());
    let bodies: Vec<_> = iter::from_fn(|| control::next_frame(&mut stream).ok()?).collect();
    assert_eq!(bodies.iter().map(|body| 4 + body.len()).sum::<usize>() + stream.len(), input.len());
    for body in bodies {
        read::<control::Hello>(body);
        read::<control::Welcome>(body);
        read::<control::Event>(body);
        read::<gateway::Welcome>(body);
        read::<gateway::Command>(body);
        read::<gateway::Event>(body);
        commands.extend(read::<control::Command>(body));
    }
    if !commands.is_empty() {
        let (mut bench, mut holders, _) = Bench::populated();
        for command in commands {
            bench.apply(command);
            bench.pass(Duration::from_secs(1));
        }
        holders.iter_mut().for_each(|holder| drop(bench.receive(0, &holder.seal())));
        assert_upgradable(&[bench]);
    }
}

/// A message reads the same when it is written again, and when a later release has appended to it.
fn read<T: Serialize + DeserializeOwned + PartialEq + Debug>(body: &[u8]) -> Option<T> {
    let (message, mut frame) = (control::decode::<T>(body).ok()?, Vec::new());
    control::encode(&message, &mut frame);
    assert_eq!(control::decode::<T>(&frame[4..]).as_ref(), Ok(&message));
    assert_eq!(control::decode::<T>(&[body, b"\xff\x01"].concat()).as_ref(), Ok(&message));
    Some(message)
}
