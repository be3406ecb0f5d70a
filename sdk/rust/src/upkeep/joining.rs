//! Getting a client its grant.

use muster_shared::{
    Outcome, Token,
    http::{JoinGrant, JoinRequest},
};

use super::{FAREWELL, Line, News, Order};
use crate::{
    Error, JoinOptions,
    http::Api,
    options::Target,
    regions::{Atlas, Place},
};

pub(crate) async fn join(atlas: &Atlas, options: JoinOptions, line: Line) {
    let obtained = tokio::select! {
        obtained = obtain(atlas, &options, &line) => obtained,
        () = line.left() => return,
    };
    match obtained {
        Ok((api, JoinGrant { meeting, report_token })) => {
            line.tell(News::Granted(Box::new(meeting)));
            tokio::select! {
                () = report(&api, &report_token, &line) => {}
                () = async { line.left().await; tokio::time::sleep(FAREWELL / 2).await } => {}
            }
        }
        Err(error) => line.tell(News::Failed(error)),
    }
}

async fn obtain(atlas: &Atlas, options: &JoinOptions, line: &Line) -> Result<(Api, JoinGrant), Error> {
    if let Target::Grant(grant) = &options.target {
        return Ok((atlas.home.clone(), decode(grant)?));
    }
    let mut failure = None::<Error>;
    for Place { region, api } in atlas.places(&options.placement).await? {
        let Some(request) = confined(options.request(), region.as_deref()) else { continue };
        match api.join(&request).await {
            Ok(answer) => {
                line.tell(News::Placed { session: answer.session, region });
                answer.reservation.into_iter().for_each(|token| line.tell(News::Reserved(token)));
                return Ok((api, decode(&answer.grant)?));
            }
            Err(error) if may_be_elsewhere(&error, &options.target) => {
                // Any other answer says more than `not_found` does.
                failure = failure.filter(|first| first.outcome() != Outcome::NotFound).or(Some(error));
            }
            Err(error) => return Err(error),
        }
    }
    Err(failure.unwrap_or_else(|| Error::new(Outcome::NotFound, "none of the terms' regions can be reached")))
}

/// Keeps a quick join to `region`, unless its terms rule that region out.
fn confined(mut request: JoinRequest, region: Option<&str>) -> Option<JoinRequest> {
    if let Some((terms, region)) = request.terms.as_mut().zip(region) {
        let allowed = terms.regions.iter().any(|name| name.trim().eq_ignore_ascii_case(region));
        if !allowed && !terms.regions.is_empty() {
            return None;
        }
        terms.regions = vec![region.to_owned()];
    }
    Some(request)
}

fn may_be_elsewhere(error: &Error, target: &Target) -> bool {
    match error.outcome() {
        Outcome::Full => matches!(target, Target::Quick(_)),
        outcome => outcome == Outcome::NotFound || error.is_passing(),
    }
}

fn decode(grant: &Token) -> Result<JoinGrant, Error> {
    JoinGrant::decode(grant.expose()).map_err(|error| Error::new(Outcome::InvalidRequest, error.to_string()))
}

/// Sends the game's reports until it leaves. A lost report costs only a less exact timeline.
async fn report(api: &Api, token: &Token, line: &Line) {
    while let Ok(order) = line.orders.recv_async().await {
        if let Order::Report(attempt, report) = order {
            let _ = api.report(attempt, token, &report).await;
        }
    }
}
