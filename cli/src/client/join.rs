//! `muster join`: joins a match, and offers it to a game client on a local port.

use std::{net::SocketAddr, time::Instant};

use anyhow::{Result, anyhow};
use muster_sdk::{Event, JoinOptions, Managed, Outcome, Path, PeerId};
use serde_json::json;

use super::{
    Access, failure,
    game_socket::{EMPTY, GameSocket},
    quality::{self, Quality, Ticker},
    terms,
};
use crate::{address, output::Output, stop::Stop};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The host's join code, in any letter case, or the session's id
    #[arg(required_unless_present = "quick", conflicts_with_all = ["quick", "where"])]
    code: Option<String>,
    /// Join the fullest public match that has room and meets each --where
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    terms: terms::Args,
    /// The region to look in; `nearest` tries each in turn [default: the API's own]
    #[arg(long, value_name = "NAME|nearest")]
    region: Option<String>,
    /// The UDP address for the game client to connect to; port 0 picks a free one
    #[arg(long, value_name = "ADDR", value_parser = address::parse)]
    listen: SocketAddr,
    /// The game's version, which must be the host's
    #[arg(long, value_name = "TEXT")]
    game_version: Option<String>,
    #[command(flatten)]
    quality: quality::Args,
    #[command(flatten)]
    access: Access,
}

pub(crate) async fn run(args: Args, output: Output) -> Result<()> {
    // Bound first, so that a busy port does not cost the host a seat.
    let socket = GameSocket::listen(args.listen).map_err(|error| {
        anyhow!("cannot listen on {}: {error}; give --listen another port, or port 0", args.listen)
    })?;
    let mut options = match args.code {
        Some(code) => code.parse().map_or_else(|_| JoinOptions::code(&code), JoinOptions::session),
        None => JoinOptions::quick(args.terms.into_terms()?),
    };
    options.placement = terms::placement(args.region);
    options.version = args.game_version.unwrap_or_default();
    let mut stop = Stop::on_signals()?;
    let started = Instant::now();
    let client = args.access.client()?;
    let link = client.join(options).map_err(|error| failure::report(output, error.outcome(), error))?;

    let play = async {
        let (host, path) = connect(&link, output).await?;
        let (ms, listen) = (started.elapsed().as_millis(), socket.address()?);
        let quality = Quality::of(&link, host);
        output.event(
            quality.added_to(json!({"event": "connected", "path": path, "ms": ms, "listen": listen})),
            format!(
                "Connected ({path}{quality}) in {ms} ms. Point the game at {}.",
                address::reachable(listen)
            ),
        );
        finish(carry(&link, host, &socket, args.quality.ticker(), output).await, output)
    };
    tokio::select! {
        result = play => result,
        () = stop.requested() => Ok(()),
    }
}

async fn connect(link: &Managed, output: Output) -> Result<(PeerId, Path)> {
    loop {
        match link.next_event().await {
            Event::Connected { peer, path, .. } => return Ok((peer, path)),
            Event::Failed(error) => return Err(failure::report(output, error.outcome(), error)),
            _ => {}
        }
    }
}

/// Carries datagrams both ways until the connection ends.
async fn carry(
    link: &Managed,
    host: PeerId,
    socket: &GameSocket,
    mut ticker: Ticker,
    output: Output,
) -> Outcome {
    let mut buffer = EMPTY;
    // The latest sender, because a game that reconnects comes from a new port.
    let mut game = None;
    loop {
        tokio::select! {
            (length, source) = socket.receive(&mut buffer) => {
                game = Some(source);
                if let Err(error) = link.send(host, &buffer[..length]) {
                    tracing::debug!("a datagram for the host was dropped: {error}");
                }
            }
            () = ticker.tick() => Quality::of(link, host).report(json!({}), "The host", output),
            event = link.next_event() => match (event, game) {
                (Event::Datagram { bytes, .. }, Some(game)) => socket.send(&bytes, game).await,
                (Event::PathChanged { path, .. }, _) => {
                    let quality = Quality::of(link, host);
                    let json = quality.added_to(json!({"event": "path", "path": path}));
                    output.event(json, format!("The path is now {path}{quality}."));
                }
                (Event::Disconnected { outcome, .. }, _) => return outcome,
                (Event::Failed(error), _) => return error.outcome(),
                _ => {}
            },
        }
    }
}

fn finish(outcome: Outcome, output: Output) -> Result<()> {
    if outcome != Outcome::Closed {
        return Err(failure::report(
            output,
            outcome,
            format!("the connection to the host was lost ({outcome})"),
        ));
    }
    output.event(json!({"event": "closed"}), "The host left.");
    Ok(())
}
