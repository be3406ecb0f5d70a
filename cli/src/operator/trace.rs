//! `muster trace`: why a join went as it did.

use anyhow::Result;
use muster_shared::{
    AttemptId, SessionId, Subject,
    http::operator::{Side, Timeline, TimelinePage},
};
use reqwest::Method;
use serde::Serialize;
use serde_json::json;

use super::{Access, answer, clock, event};
use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The attempt's id; without it, recent joins are listed, newest first
    #[arg(conflicts_with = "Search")]
    id: Option<AttemptId>,
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    access: Access,
}

#[derive(clap::Args, Serialize)]
struct Search {
    /// Only this player's joins, by the studio's id for them
    #[arg(long = "user", value_name = "USER_ID", conflicts_with = "subject")]
    user_id: Option<String>,
    /// Only this player's joins, by their pseudonym
    #[arg(long)]
    subject: Option<Subject>,
    /// Only joins to this session
    #[arg(long, value_name = "ID")]
    session: Option<SessionId>,
    /// Only this tenant's joins
    #[arg(long, value_name = "GAME/ENV")]
    tenant: Option<String>,
    /// Only joins that ended so, such as no_path
    #[arg(long, value_name = "WORD")]
    outcome: Option<String>,
    /// How many joins to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: u32,
}

pub(crate) async fn run(args: &Args, output: Output) -> Result<()> {
    let listener = args.access.listener()?;
    if let Some(id) = args.id {
        show(&answer(listener.request(Method::GET, &format!("joins/{id}"))).await?, output);
        return Ok(());
    }
    let page: TimelinePage = answer(listener.request(Method::GET, "joins").query(&args.search)).await?;
    page.joins.iter().for_each(|join| output.event(event("join", join), headline(join)));
    if !page.unanswered.is_empty() {
        let text = format!("The joins of {} are missing: no answer came.", page.unanswered.join(", "));
        output.event(json!({"event": "unanswered", "nodes": page.unanswered}), text);
    }
    output.note(match page {
        TimelinePage { joins, .. } if joins.is_empty() => "No recent join matches.",
        TimelinePage { next: Some(_), .. } => {
            "There may be more: raise --limit. `muster trace ID` shows one."
        }
        _ => "`muster trace ID` shows a join's timeline.",
    });
    Ok(())
}

fn headline(join: &Timeline) -> String {
    let end = match (join.outcome, join.path) {
        (Some(outcome), Some(path)) => format!("{outcome} ({path})"),
        (Some(outcome), None) => format!("{outcome} ({})", join.cause),
        (None, _) => join.cause.to_string(),
    };
    format!("{}  {}  {}  {end}", join.id, clock(join.started_at_ms), join.tenant)
}

fn show(join: &Timeline, output: Output) {
    output.event(event("join", join), headline(join));
    output.note(&join.explanation);
    output.note("");
    let facts = [
        ("Session", join.session.map(|session| session.to_string())),
        ("Subject", join.subject.map(|subject| subject.to_string())),
        ("Asked by", Some(join.requested_from.clone())),
        ("Relay", join.relay.map(|relay| relay.to_string())),
        ("Host", Some(side(&join.host))),
        ("Client", Some(side(&join.client))),
    ];
    for (name, value) in facts.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        output.note(format!("  {name:9} {value}"));
    }
    output.note("");
    for step in &join.steps {
        let ms = step.at_ms.since(join.started_at_ms).as_millis();
        output.note(format!("{ms:7} ms  {:9} {}", step.source.to_string(), step.detail));
    }
}

fn side(side: &Side) -> String {
    let heard = side.network.as_ref().map_or("not heard".into(), |network| format!("heard from {network}"));
    let reported = side.reported.map(|outcome| format!(", reported {outcome}")).unwrap_or_default();
    format!("NAT {}, {heard}{reported}", side.nat)
}
