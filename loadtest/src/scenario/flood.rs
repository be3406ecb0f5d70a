//! Junk and forged datagrams beside honest relayed play, in turns with the same play alone.

use anyhow::Result;
use clap::value_parser;

use super::relay::Play;
use crate::{
    harness::TargetOptions,
    report::Report,
    traffic::{Forgery, Junk},
};

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// What to send beside the play
    #[arg(long, value_name = "KIND", value_enum, default_value_t = Forgery::Mixed, ignore_case = true)]
    junk: Forgery,
    /// Junk datagrams for each honest one
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(1..=1000))]
    multiple: u16,
    #[command(flatten)]
    play: Play,
    #[command(flatten)]
    target: TargetOptions,
}

pub(crate) fn run(options: &Options) -> Result<Report> {
    let junk = Junk { forgery: options.junk, multiple: options.multiple.into() };
    options.play.run("flood", &options.target, None, Some(junk))
}
