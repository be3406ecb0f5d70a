//! Which settings a reload cannot change.

use crate::Setup;

/// `wanted`, but with the value `in_force` for each setting that only a restart applies, and the names of
/// those that differ.
pub(crate) fn applicable(in_force: &Setup, wanted: &Setup) -> (Setup, Vec<&'static str>) {
    let (mut setup, mut held) = (wanted.clone(), Vec::new());
    macro_rules! hold {
        ($name:expr, $($field:ident).+) => {
            if setup.$($field).+ != in_force.$($field).+ {
                setup.$($field).+.clone_from(&in_force.$($field).+);
                held.push($name);
            }
        };
    }
    macro_rules! hold_in_api {
        ($($field:ident),+) => { $(hold!(concat!("api.", stringify!($field)), config.$field);)+ };
    }
    hold!("control_socket", control_socket);
    hold!("mediator.control_group", control_shared);
    hold!("gateway_socket", gateway_socket);
    hold!("state_dir", state_dir);
    hold_in_api!(listen, operator_listen, insecure_http);
    // A certificate may change, but not a listener's scheme: every caller's URL names it.
    let schemes = |setup: &Setup| (setup.config.serves_tls(), setup.config.operator_serves_tls());
    if schemes(wanted) != schemes(in_force) {
        hold_in_api!(tls, operator_tls, operator_plain_http);
    }
    (setup, held)
}
