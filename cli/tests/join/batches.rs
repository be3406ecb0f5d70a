//! Several datagrams in one call.

use muster_sdk::Outcome;

use crate::rig::{self, Host};

#[test]
fn a_batch_arrives_in_order_or_is_refused_whole() {
    let service = rig::service();
    let host = Host::open(&rig::publisher(&service));
    let player = host.join(&rig::guest(&service)).unwrap();
    player.exchange(&host, b"hello");

    let sizes = [100, 100, 100, 40, 0, 2047, 2048, 2048, 300];
    let batch: Vec<_> = (0_u8..).zip(sizes).map(|(byte, size)| vec![byte; size]).collect();
    player.game.send_batch(player.host, &batch).unwrap();
    let refused = player.game.send_batch(player.host, &[vec![1], vec![2; 2049], vec![3]]);
    assert_eq!(refused.unwrap_err().outcome(), Outcome::TooLarge);
    player.game.send(player.host, &[4]).unwrap();

    for expected in batch.into_iter().chain([vec![4]]) {
        assert_eq!(rig::datagram(&host.game).1, expected);
    }
}
