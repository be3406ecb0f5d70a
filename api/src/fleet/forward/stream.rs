//! An event stream from another node, carried as one long poll after another.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, header},
};
use futures_util::{FutureExt, StreamExt, stream};

use super::{Answer, Forwarded, NodeId, Poll, ask, decode};
use crate::{app::App, http::Reply};

/// A stream says something every 10 s, if only a comment.
const PART_WITHIN: Duration = Duration::from_secs(15);

pub(super) fn is_stream(headers: &HeaderMap) -> bool {
    headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

/// What a stream has to say by now, and whether it goes on. A resumed one has said its opening comment before.
pub(super) async fn part(body: Body, resumes: bool) -> (Vec<u8>, bool) {
    let (mut frames, mut part) = (body.into_data_stream().skip(resumes.into()), Vec::new());
    let mut next = Some(frames.next().await);
    while let Some(Some(Ok(frame))) = &next {
        part.extend_from_slice(frame);
        next = frames.next().now_or_never();
    }
    (part, next.is_none())
}

/// Ends when the home's stream does, or the home is out of reach. The client then resumes it.
pub(super) fn follow(app: &Arc<App>, home: NodeId, request: Forwarded, first: &Answer) -> Reply {
    let opening = decode(&first.body)?;
    let mut follower = Follower { app: app.clone(), home, request: Forwarded { resumes: true, ..request } };
    follower.pass(&opening);
    let later =
        stream::unfold(follower, |mut follower| async move { Some((follower.next().await?, follower)) });
    let parts = stream::iter([opening]).chain(later).take_until(app.stopping());
    first.with_body(Body::from_stream(parts.map(Ok::<_, Infallible>)))
}

struct Follower {
    app: Arc<App>,
    home: NodeId,
    request: Forwarded,
}

impl Follower {
    async fn next(&mut self) -> Option<Bytes> {
        let answer = ask(&self.app, self.home, Poll(self.request.clone()), PART_WITHIN).await.ok()??;
        let part = decode(&answer.body).ok().filter(|part| answer.status == 200 && !part.is_empty())?;
        self.pass(&part);
        Some(part)
    }

    fn pass(&mut self, part: &[u8]) {
        if let Some(id) =
            String::from_utf8_lossy(part).lines().rev().find_map(|line| line.strip_prefix("id:"))
        {
            self.request.headers.retain(|(name, _)| name != "last-event-id");
            self.request.headers.push(("last-event-id".into(), id.trim().into()));
        }
    }
}
