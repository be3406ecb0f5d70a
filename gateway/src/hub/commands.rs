//! What the API tells the hub to do.

use std::{
    sync::{Arc, atomic::Ordering},
    time::SystemTime,
};

use ahash::AHashMap;
use muster_shared::{
    Outcome, TenantId, Timestamp,
    gateway::Command,
    room::{Label, RoomId},
};
use tokio::time::Instant;

use super::{
    Core,
    inbox::Input,
    reporter::Asked,
    room::Founding,
    tenant::{Found, Tenant},
};
use crate::engine::{holds::Hold, host::Pass, refusal::Refusal};

pub(super) fn obey(core: &Arc<Core>, command: Command) {
    match command {
        Command::Serve { tenants, draining, .. } => {
            core.draining.store(draining, Ordering::Relaxed);
            serve(core, tenants);
        }
        Command::Verdict { request, admitted } => {
            if let Some(question) = core.questions.remove(&request) {
                question.answer(core, admitted);
            }
        }
        Command::Hold { request, tenant, room, open, person, ticket, expires_at } => {
            let lifetime = expires_at.since(Timestamp::from(SystemTime::now()));
            let seat = Hold { person, pass: Pass(ticket), expires_at: Instant::now().into_std() + lifetime };
            let asked = core.reporter.asked(request);
            if let Err(outcome) = hold(core, asked, tenant, room, open, seat) {
                core.reporter.held(asked, tenant, Err(outcome));
            }
        }
        Command::Cut { tenant, subject, outcome } => {
            if let Some(tenant) = core.tenant(tenant) {
                tenant
                    .cut(subject, &Refusal::fixed(outcome, "the game's operator has ended your connection"));
            }
        }
        Command::Close(tenant, room) => {
            if let Some(room) = core.tenant(tenant).and_then(|tenant| tenant.room(room)) {
                room.send(Input::Close(Refusal::fixed(
                    Outcome::Closed,
                    "the game's operator has closed the room",
                )));
            }
        }
        Command::Unjudged(request) => drop(core.questions.remove(&request)),
        Command::ShareNames(shares) => core.shares_names.store(shares, Ordering::SeqCst),
        Command::NameClaimed(request, claimed) => {
            if let Some(question) = core.name_questions.remove(&request) {
                let _ = question.send(claimed.map_err(|(outcome, detail)| Refusal::new(outcome, detail)));
            }
        }
        Command::QueryStats => {}
    }
}

fn serve(core: &Core, names: Vec<String>) {
    if core.stopped.load(Ordering::SeqCst) {
        return;
    }
    let tenants =
        names.into_iter().map(|name| core.tenant(TenantId::of(&name)).unwrap_or_else(|| Tenant::new(name)));
    let served: Arc<AHashMap<_, _>> = Arc::new(tenants.map(|tenant| (tenant.id, tenant)).collect());
    for tenant in core.tenants.swap(served.clone()).values().filter(|tenant| !served.contains_key(&tenant.id))
    {
        tenant.retire(&Refusal::fixed(Outcome::Closed, "this game is no longer served"));
    }
}

/// Unless it fails here, the room answers.
fn hold(
    core: &Arc<Core>,
    asked: Asked,
    tenant: TenantId,
    id: RoomId,
    open: Option<(String, Label)>,
    seat: Hold,
) -> Result<(), Outcome> {
    let tenant = core.tenant(tenant).ok_or(Outcome::NotFound)?;
    let by = seat.person.clone();
    let input = Input::Hold(asked, Box::new(seat));
    if let Some(room) = tenant.room(id) {
        return room.send(input).map_or(Ok(()), |_| Err(Outcome::NotFound));
    }
    let (name, label) = open.ok_or(Outcome::NotFound)?;
    match tenant.find_or_found(core, Founding { id, name, label, by }).map_err(|refusal| refusal.outcome)? {
        Found::Old(_) => Err(Outcome::Conflict),
        Found::New(task) => {
            task.spawn(input);
            Ok(())
        }
    }
}
