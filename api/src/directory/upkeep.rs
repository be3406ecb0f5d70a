//! The one timer that expires everything, so that no request needs one of its own.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::{homes, outcomes::note_ended};
use crate::{
    app::{App, now},
    operations::Ending,
    store::{Expired, Store},
};

/// Reads check deadlines themselves, so this only bounds how late memory is freed and streams are ended.
const TICK: Duration = Duration::from_millis(250);

pub(crate) async fn run(app: Arc<App>) {
    loop {
        sleep(TICK).await;
        app.link.give_up_overdue(Instant::now());
        app.gateway.tidy();
        expire(&app).await;
    }
}

pub(super) async fn expire(app: &App) {
    match app.store.expire(now()).await {
        Ok(Expired { sessions, attempts }) => {
            attempts.iter().for_each(|ended| note_ended(app, ended));
            sessions.iter().for_each(|session| homes::ended(app, session, Ending::Lapsed, None));
        }
        Err(error) => tracing::warn!(%error, "cannot expire sessions and attempts"),
    }
}
