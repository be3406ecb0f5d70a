//! The files in `deploy/`, each put to the tool that reads it.

mod confinement;
mod host;
mod installation;
mod monitoring;
mod proxy;
mod rig;
mod units;
