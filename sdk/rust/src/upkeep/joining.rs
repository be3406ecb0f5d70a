//! Getting a client its grant.

use muster_shared::{Outcome, http::JoinGrant};

use super::{Line, News};
use crate::{Error, JoinOptions, http::Api, options::Target};

pub(crate) async fn join(api: Api, options: JoinOptions, line: Line) {
    let grant = tokio::select! {
        grant = obtain(&api, &options) => grant,
        () = line.left() => return,
    };
    match grant {
        Ok(JoinGrant { meeting, report_token }) => {
            line.tell(News::Granted(Box::new(meeting)));
            line.forward_reports(&api, &report_token).await;
        }
        Err(error) => line.tell(News::Failed(error)),
    }
}

async fn obtain(api: &Api, options: &JoinOptions) -> Result<JoinGrant, Error> {
    let grant = match &options.target {
        Target::Grant(grant) => grant.clone(),
        Target::Code(code) => api.join(&options.request(None, Some(code.clone()))).await?.grant,
        Target::Session(id) => api.join(&options.request(Some(*id), None)).await?.grant,
    };
    JoinGrant::decode(grant.expose()).map_err(|error| Error::new(Outcome::InvalidRequest, error.to_string()))
}
