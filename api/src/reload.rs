//! Which settings a reload cannot change.

use crate::{FleetConfig, Setup};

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
    let of_fleet = FleetConfig::restart_needed(in_force.config.fleet.as_ref(), wanted.config.fleet.as_ref());
    if !of_fleet.is_empty() {
        // The old store keeps its own credentials.
        setup.config.fleet.clone_from(&in_force.config.fleet);
        let names = in_force.config.fleet.iter().flat_map(FleetConfig::secret_names);
        let secrets = names.filter_map(|name| in_force.secrets.named.get_key_value(name));
        setup.secrets.named.extend(secrets.map(|(name, secret)| (name.clone(), secret.clone())));
        held.extend(of_fleet);
    }
    (setup, held)
}
