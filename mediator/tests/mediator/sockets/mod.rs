//! The whole daemon on loopback sockets, on each driver, with one worker and with several.

mod allocation;
mod control;
mod fallback;
mod lifecycle;
mod metrics;
mod offload;
mod overload;
mod relaying;
mod service;
mod traffic;

use std::sync::{PoisonError, RwLock};

use muster_mediator::{Backend, Config, Mediator, OverloadConfig, StartError};

use self::service::Service;
use crate::grants::GRANT_KEY;

/// Held for writing by the one test that must have no other test's workers beside it.
static WORKERS: RwLock<()> = RwLock::new(());

fn on_each_setup(test: impl Fn(Config)) {
    let _shared = WORKERS.read().unwrap_or_else(PoisonError::into_inner);
    setups().into_iter().for_each(test);
}

fn setups() -> Vec<Config> {
    // Several tests flood a worker on purpose.
    let overload = OverloadConfig { enabled: false, ..OverloadConfig::default() };
    let base = Config { listen: vec!["127.0.0.1:0".parse().unwrap()], overload, ..Config::default() };
    let folder = tempfile::tempdir().unwrap();
    let mut backends = vec![Backend::Mmsg];
    match Mediator::start(
        &Config { backend: Backend::IoUring, ..base.clone() },
        &GRANT_KEY.into(),
        &folder.path().join("probe"),
    ) {
        Ok(_) => backends.push(Backend::IoUring),
        Err(error @ StartError::IoUring(_)) => skip(&error.to_string()),
        Err(error) => panic!("{error}"),
    }
    let with = |backend| [1, 3].map(|workers| Config { backend, workers: Some(workers), ..base.clone() });
    backends.into_iter().flat_map(with).collect()
}

fn skip(cause: &str) {
    use std::io::Write;

    assert!(std::env::var_os("CI").is_none(), "{cause}");
    // Written past the test harness, which hides `eprintln!` in a test that passes.
    std::io::stderr().write_all(format!("NOT TESTED: {cause}\n").as_bytes()).unwrap();
}
