//! `muster host` and `muster join`, with a game that knows nothing of them.

use std::{
    net::UdpSocket,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use muster_load::service::{DEADLINE, Process};
use serde_json::Value;

use super::Stage;
use crate::lab::{Lab, network::Kind};

const RESEND: Duration = Duration::from_millis(100);

pub(super) fn unmodified_game(lab: &Lab) -> Result<String> {
    let stage = Stage::new(lab, Kind::Carrier, Kind::AddressRestricted)?;
    let tunnel = Tunnel::open(&stage)?;
    if tunnel.path != "direct" {
        tunnel.moves_to("direct")?;
    }
    tunnel.echo(b"before the cut")?;
    stage.client.cut_off(&stage.host)?;
    let cut_at = Instant::now();
    tunnel.echo(b"after the cut")?;
    let gap = cut_at.elapsed().as_millis();
    tunnel.moves_to("relay")?;
    Ok(format!("an echo on `direct`, and one on `relay` {gap} ms after a cut"))
}

/// Both commands, connected, and the game's socket at each end.
pub(super) struct Tunnel {
    /// The path that the join began on.
    pub(super) path: Value,
    joining: Process,
    _hosting: Process,
    player: UdpSocket,
    server: UdpSocket,
}

impl Tunnel {
    pub(super) fn open(Stage { station, host, client }: &Stage) -> Result<Self> {
        let (server, player) = (host.machine().udp_socket()?, client.machine().udp_socket()?);
        let hosting =
            station.spawn(host, &["host", "--forward", &server.local_addr()?.port().to_string()])?;
        let listed = hosting.event("listed")?;
        let code = listed["code"].as_str().context("the listing has no code")?;
        let joining = station.spawn(client, &["join", code, "--listen", "0"])?;
        let connected = joining.event("connected")?;
        player.connect(connected["listen"].as_str().context("`join` names no address")?)?;
        Ok(Self { path: connected["path"].clone(), joining, _hosting: hosting, player, server })
    }

    fn moves_to(&self, path: &str) -> Result<()> {
        while self.joining.event("path")?["path"] != path {}
        Ok(())
    }

    pub(super) fn echo(&self, message: &[u8]) -> Result<()> {
        let Self { player, server, .. } = self;
        let (deadline, mut buffer) = (Instant::now() + DEADLINE, [0; 64]);
        [player, server].iter().try_for_each(|socket| socket.set_read_timeout(Some(RESEND)))?;
        while Instant::now() < deadline {
            player.send(message)?;
            if let Ok((length, tunnel)) = server.recv_from(&mut buffer) {
                server.send_to(&buffer[..length], tunnel)?;
            }
            if player.recv(&mut buffer).is_ok_and(|length| buffer[..length] == *message) {
                return Ok(());
            }
        }
        bail!("no echo came {}", String::from_utf8_lossy(message))
    }
}
