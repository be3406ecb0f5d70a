//! What to tell a user for each way in which the service or a peer says no.

use std::fmt::Display;

use anyhow::anyhow;
use muster_sdk::Outcome;
use serde_json::json;

use crate::output::Output;

/// How the SDK names its CA setting, when it does not trust a certificate.
const SDK_CA: &str = "`ca_pem`";

/// Prints the `failed` event, and returns the error that ends the command.
pub(super) fn report(output: Output, outcome: Outcome, cause: impl Display) -> anyhow::Error {
    let error = anyhow!(with_remedy(outcome, cause.to_string()));
    if output.json {
        output.event(json!({"event": "failed", "outcome": outcome, "message": error.to_string()}), "");
    }
    error
}

/// A cause from the service or the SDK may bring its own remedy, after a semicolon. It then lacks only the
/// names that this program gives to the settings.
pub(super) fn with_remedy(outcome: Outcome, cause: String) -> String {
    if !cause.contains("; ") {
        return format!("{cause}; {}", remedy(outcome));
    }
    match outcome {
        Outcome::Incompatible => format!("{cause} (see --game-version)"),
        Outcome::NoPath => format!("{cause} (see the host's --relay)"),
        Outcome::MediatorUnreachable => format!("{cause} (`muster doctor` tests it)"),
        Outcome::Unauthorized => format!("{cause} (see MUSTER_KEY and MUSTER_TENANT)"),
        Outcome::Unavailable if cause.contains(SDK_CA) => cause.replace(SDK_CA, "--ca-file (MUSTER_CA_FILE)"),
        Outcome::Unavailable => format!("{cause} (see MUSTER_API)"),
        _ => cause,
    }
}

fn remedy(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::NotFound => "check the code and the tenant, and that the host is still running",
        Outcome::Incompatible => "pass the host's --game-version; `muster sessions` shows it",
        Outcome::Full => "wait for a free seat",
        Outcome::HostUnreachable => "check that the host is running and can reach the mediator over UDP",
        Outcome::Closed => "the match takes no more players, so choose or host another",
        Outcome::Replaced => "the match has a new host, whom players join by the same code",
        Outcome::Revoked => "ask the game's operator",
        Outcome::HostRejected | Outcome::Banned => "ask the host to let you in",
        Outcome::Unauthorized => "check MUSTER_KEY, or that MUSTER_TENANT names a tenant that allows guests",
        Outcome::Forbidden => "set MUSTER_KEY to the tenant's publisher key",
        Outcome::RateLimited | Outcome::Overloaded => "wait a minute and try again",
        Outcome::NoPath => "host with `--relay fallback`, or try from another network",
        Outcome::TimedOut => "check the network and that the other side is running, then try again",
        Outcome::InvalidRequest | Outcome::TooLarge => "see --help for what each argument takes",
        Outcome::MediatorUnreachable => "check that the mediator's UDP port is open and its address is right",
        Outcome::Unavailable => "check MUSTER_API and that the service is running",
        _ => "try again, with MUSTER_LOG=debug for details",
    }
}
