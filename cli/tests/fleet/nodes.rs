//! Nodes come and go behind one address.

use muster_load::service::{Service, Store, until};
use muster_sdk::Browse;

use crate::rig;

#[test]
fn the_fleet_answers_while_any_node_lives_and_a_killed_node_comes_back_on_its_addresses() {
    let Some(store) = Store::single() else { return };
    let mut fleet = rig::fleet(&store, 2);
    let browse = |url: &str, keys: &Service| {
        until("it answers", || Ok(rig::publisher(url, keys).browse(&Browse::default())?)).unwrap().sessions
    };
    let (api, udp) = (fleet.node(0).api.clone(), fleet.node(0).udp);

    fleet.kill(0).unwrap();
    assert!(fleet.node(0).metrics().is_err());
    assert!(browse(&fleet.api, fleet.node(0)).is_empty());

    fleet.restart(0).unwrap();
    assert_eq!((&fleet.node(0).api, fleet.node(0).udp), (&api, udp));
    assert_eq!(fleet.node(0).pid_of("mediator").unwrap(), fleet.node(0).pids.mediator);
}
