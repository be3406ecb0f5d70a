//! The NAT lab: the real executables, behind real kernel NATs.

mod check;
mod matrix;
mod network;
pub(crate) mod peer;
mod player;
mod sandbox;
mod scenarios;
mod station;

use std::{
    collections::VecDeque,
    fmt::Display,
    io::{self, Write},
    panic,
    path::PathBuf,
    thread::{self, ScopedJoinHandle},
};

use anyhow::Result;
use parking_lot::Mutex;
use serde::Serialize;

use self::network::Internet;
use crate::{harness::muster_executable, terminal::say};

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    matrix: matrix::Options,
    /// Play out the scenarios instead of the matrix: all, or those named
    #[arg(long, value_name = "NAME", num_args = 0.., value_delimiter = ',', conflicts_with = "matrix")]
    #[arg(value_parser = scenarios::names(), ignore_case = true)]
    scenarios: Option<Vec<String>>,
    /// The executable to test [default: the muster next to this one]
    #[arg(long, value_name = "PATH")]
    muster: Option<PathBuf>,
}

struct Lab {
    internet: Internet,
    muster: PathBuf,
    json: bool,
}

impl Lab {
    fn print(&self, result: &(impl Serialize + Display)) -> Result<()> {
        let text = if self.json { serde_json::to_string(result)? } else { result.to_string() };
        Ok(writeln!(io::stdout(), "{text}")?)
    }
}

pub(crate) fn run(options: &Options, json: bool) -> Result<()> {
    let muster = muster_executable(options.muster.as_deref())?;
    sandbox::enter()?;
    let lab = Lab { internet: Internet::new()?, muster, json };
    check::every_kind(&lab.internet)?;
    say("Each NAT maps, filters and remaps as it is named.");
    match &options.scenarios {
        Some(names) => scenarios::run(&lab, names),
        None => matrix::run(&lab, &options.matrix),
    }
}

/// Does `work` for each item on up to `threads` threads, and starts no more after an error. The results are in
/// no order.
fn side_by_side<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    threads: usize,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let queue = Mutex::new(VecDeque::from_iter(items));
    let worker = || -> Result<Vec<T>> {
        let results = std::iter::from_fn(|| queue.lock().pop_front()).map(&work);
        results.collect::<Result<_>>().inspect_err(|_| queue.lock().clear())
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(worker)).collect();
        Ok(workers.into_iter().map(finish).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })
}

fn finish<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}
