//! The one timer that expires everything, so that no request needs one of its own.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use crate::{
    app::{App, now},
    store::Store,
};

/// Reads check deadlines themselves, so this only bounds how late memory is freed and streams are ended.
const TICK: Duration = Duration::from_millis(250);

pub(crate) async fn run(app: Arc<App>) {
    loop {
        sleep(TICK).await;
        app.link.give_up_overdue(Instant::now());
        match app.store.expire(now()).await {
            Ok(unreported) => {
                unreported.into_iter().for_each(|outcome| app.operations.metrics.joins_ended.count(outcome))
            }
            Err(error) => tracing::warn!(%error, "cannot expire sessions and attempts"),
        }
    }
}
