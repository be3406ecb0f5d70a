//! Two services as regions: the one that the game names is far away, or has its UDP closed.

use std::{
    fs,
    net::{SocketAddr, UdpSocket},
    process::Command,
    sync::Arc,
    thread,
    time::Duration,
};

use muster_load::service::{DEADLINE, Process, Service};
use muster_sdk::{Browse, Client, Credential, Decision, HostOptions, JoinOptions, Outcome, Placement, Terms};
use tempfile::TempDir;

use crate::rig::{self, Host, Player};

const DELAY: Duration = Duration::from_millis(700);

struct World {
    near: Service,
    far_api: String,
    /// Where the far mediator is advertised. Nothing answers there unless a test does.
    front: Arc<UdpSocket>,
    _far: (Process, TempDir),
}

impl World {
    fn new() -> Self {
        let near = rig::options().set("[api]", "region.name = \"near\"").start().unwrap();
        let dir = TempDir::with_prefix("muster-").unwrap();
        let copy = Command::new("cp").arg("-a").arg(near.dir().join("secrets")).arg(dir.path()).status();
        assert!(copy.unwrap().success());
        let regions = format!("region.name = \"far\"\nregion.others.near = \"{}\"", near.api);
        let text = fs::read_to_string(near.dir().join("muster.toml")).unwrap();
        fs::write(dir.path().join("muster.toml"), text.replace("region.name = \"near\"", &regions)).unwrap();
        let mut up = Command::new(env!("CARGO_BIN_EXE_muster"));
        let far = Process::spawn(up.args(["--json", "up", "--advertise=127.0.0.2", "--dir"]).arg(dir.path()))
            .unwrap();
        let ready = far.event("ready").unwrap();
        let port = ready["udp"].as_str().unwrap().parse::<SocketAddr>().unwrap().port();
        let front = Arc::new(UdpSocket::bind(("127.0.0.2", port)).unwrap());
        Self { near, far_api: ready["api"].as_str().unwrap().into(), front, _far: (far, dir) }
    }

    /// Carries each request to the far mediator, late, and its answer back.
    fn open_slowly(&self) {
        let front = self.front.clone();
        front.set_read_timeout(Some(DEADLINE)).unwrap();
        thread::spawn(move || {
            let mut buffer = [0; 1500];
            while let Ok((length, from)) = front.recv_from(&mut buffer) {
                let front = front.clone();
                thread::spawn(move || {
                    thread::sleep(DELAY);
                    let back = UdpSocket::bind("127.0.0.1:0")?;
                    back.set_read_timeout(Some(DEADLINE))?;
                    back.send_to(&buffer[..length], ("127.0.0.1", front.local_addr()?.port()))?;
                    let length = back.recv(&mut buffer)?;
                    front.send_to(&buffer[..length], from)
                });
            }
        });
    }

    fn guest(&self) -> Client {
        Client::new(&self.far_api, Credential::Guest { tenant: self.near.tenant.clone() }).unwrap()
    }

    fn assert_played_nearby(&self) {
        let mut options = HostOptions::new("close by");
        options.placement = Placement::Nearest;
        let studio = Client::new(&self.far_api, rig::key(&self.near)).unwrap();
        let host = Host::new(&studio, options, |_| Decision::Admit);
        assert_eq!(host.game.region().as_deref(), Some("near"));
        assert_eq!(rig::listings(&rig::guest(&self.near))[0].id, host.session);

        let guest = self.guest();
        assert_eq!(host.join(&guest).err(), Some(Outcome::NotFound));
        for (mut options, placement) in [
            (JoinOptions::quick(Terms::default()), Placement::Nearest),
            (JoinOptions::code(&host.code), Placement::Region("NEAR".into())),
        ] {
            let mut query = Browse::default();
            (options.placement, query.placement) = (placement.clone(), placement);
            assert_eq!(guest.browse(&query).unwrap().sessions[0].region, "near");
            Player::join(&guest, options).unwrap().exchange(&host, b"next door");
        }
    }
}

#[test]
fn the_region_with_the_shorter_round_trip_is_chosen() {
    let world = World::new();
    world.open_slowly();
    let regions = world.guest().regions().unwrap();
    assert_eq!(regions.iter().map(|region| &region.name).collect::<Vec<_>>(), ["near", "far"]);
    assert!(regions[1].round_trip >= Some(DELAY), "{regions:?}");
    world.assert_played_nearby();
}

#[test]
fn a_region_whose_udp_is_closed_is_passed_over() {
    let world = World::new();
    let regions = world.guest().regions().unwrap();
    let answered: Vec<_> =
        regions.iter().map(|region| (&*region.name, region.round_trip.is_some())).collect();
    assert_eq!(answered, [("near", true), ("far", false)]);
    world.assert_played_nearby();

    let mut query = Browse::default();
    query.placement = Placement::Region("moon".into());
    assert!(world.guest().browse(&query).unwrap_err().to_string().contains("\"near\""));
}
