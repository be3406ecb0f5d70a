//! Why a join ended as it did, and what to do about it.

use muster_shared::{Outcome, RelayPolicy, Role, http::operator::Cause};

use super::record::{Attempt, Refused};

type Finding = (Cause, String);

const BANNED: &str =
    "The host has banned this player from the match. Only the host or a moderator can lift that.";
const REVOKED: &str =
    "The player was revoked. They need a new token, and none is issued while they are suspended.";

pub(super) fn of_refusal(Refused { outcome, detail, .. }: &Refused) -> Finding {
    let remedy = match outcome {
        Outcome::Banned => return (Cause::Banned, BANNED.into()),
        Outcome::Revoked => return (Cause::Revoked, REVOKED.into()),
        Outcome::HostUnreachable => " Check that the host runs, and that its UDP reaches the mediator.",
        Outcome::Full => " The player needs another match, or a seat to come free.",
        Outcome::InvalidRequest => " Correct the request; its answer named the fault.",
        _ => "",
    };
    // A detail may quote a host's or a player's text.
    let printable = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    let detail: String = detail.chars().map(printable).collect();
    (Cause::Refused, format!("The API refused the request: {detail}.{remedy}"))
}

pub(super) fn of_attempt(attempt: &Attempt) -> Finding {
    let Some(end) = attempt.end else {
        return (Cause::Pending, "The attempt is under way. Look again once it has expired.".into());
    };
    let (cause, text) = match end.outcome {
        Outcome::Connected => (Cause::Connected, "The host admitted the client."),
        Outcome::Banned => (Cause::Banned, BANNED),
        Outcome::Revoked => (Cause::Revoked, REVOKED),
        Outcome::HostRejected => {
            (Cause::HostRejected, "The host refused this player. Its game's log says why.")
        }
        Outcome::Full => {
            (Cause::HostRejected, "The host had no seat. Check that its listing's counts are true.")
        }
        Outcome::Closed if attempt.reported(Role::Client) == Some(Outcome::Closed) => (
            Cause::ClientLeft,
            "The client gave up. If the player did not cancel, check the game's own timeout.",
        ),
        Outcome::Closed | Outcome::Replaced | Outcome::NotFound => {
            (Cause::SessionEnded, "The match closed or moved to another host. The player must ask again.")
        }
        Outcome::HostUnreachable | Outcome::MediatorUnreachable | Outcome::TimedOut | Outcome::NoPath => {
            return match attempt.seen.introduced_at {
                Some(_) => after_introduction(attempt),
                None => before_introduction(attempt),
            };
        }
        other => {
            let text =
                format!("It failed with `{other}`. Check both games' logs, versions and socket modes.");
            return (Cause::PeerFailed, text);
        }
    };
    (cause, text.into())
}

fn before_introduction(attempt: &Attempt) -> Finding {
    let host_heard = attempt.arrival(Role::Host).is_some_and(|host| host.heard_at.is_some());
    let (cause, text) = match attempt.seen.arrivals {
        _ if attempt.offer_read_at.is_none() && !host_heard => (
            Cause::HostSilent,
            "The host never read the offer. Check that its game runs and polls the SDK, and that no proxy \
             buffers its event stream.",
        ),
        None => (
            Cause::MediatorSilent,
            "The mediator has not said which peers reached it. Check whether it restarted or lost its link \
             to the API.",
        ),
        Some([host, client]) if host.heard_at.is_none() && client.heard_at.is_none() => (
            Cause::HostUdpMissing,
            "The host read the offer, but neither peer's UDP reached the mediator. Check the mediator's \
             firewall and its advertised address.",
        ),
        Some([host, _]) if host.heard_at.is_none() => (
            Cause::HostUdpMissing,
            "The host read the offer, but its UDP never reached the mediator. Check that its firewall lets \
             UDP out, and that its game sends the SDK's datagrams.",
        ),
        Some([_, client]) if client.heard_at.is_none() => (
            Cause::ClientUdpMissing,
            "The client's UDP never reached the mediator. Its network may block UDP, or its game never used \
             the grant; run `muster doctor` there.",
        ),
        Some([host, _]) if host.proven_at.is_none() => (
            Cause::HostInboundBlocked,
            "The mediator heard the host, which never answered its challenge. Let UDP replies in through \
             the host's firewall.",
        ),
        Some([_, client]) if client.proven_at.is_none() => (
            Cause::ClientInboundBlocked,
            "The mediator heard the client, which never answered its challenge. Let UDP replies in through \
             the client's firewall.",
        ),
        Some(_) => return no_path(attempt),
    };
    (cause, text.into())
}

fn after_introduction(attempt: &Attempt) -> Finding {
    if Role::ALL.iter().any(|&role| attempt.reported(role) == Some(Outcome::NoPath)) {
        return no_path(attempt);
    }
    let text = "The peers were introduced, but the host never said that it admitted the client. Check that \
                its game answers join requests, and that it can reach the API.";
    (Cause::Unconfirmed, text.into())
}

fn no_path(attempt: &Attempt) -> Finding {
    let ([host, client], relay) = (attempt.nats(), attempt.relay);
    let remedy = match relay {
        RelayPolicy::Never => "Use the relay policy `fallback`, or forward the host's port.",
        _ => "The relay failed too: check the mediator's drops, its route limit and the tenant's quotas.",
    };
    let text = format!(
        "No path works between the host (NAT: {host}) and the client (NAT: {client}) with the relay policy \
         `{relay}`. {remedy}"
    );
    (Cause::NoPath, text)
}
