//! The operator's page.

use crate::app::Routes;

pub(crate) fn routes() -> Routes {
    Routes::new()
}
