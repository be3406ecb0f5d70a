//! Which servers take part.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use nix::unistd::{AccessFlags, access};

use super::Options;
use crate::{harness::muster_executable, terminal::say};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
#[value(rename_all = "snake_case")]
pub(super) enum Name {
    Muster,
    Floor,
    #[value(alias = "uring-no-wait")]
    UringNoWait,
    Mmsg,
    #[value(alias = "tokio-uring")]
    TokioUring,
    Coturn,
    #[value(alias = "coturn-custom")]
    CoturnCustom,
    #[value(alias = "turn-rs")]
    TurnRs,
}

impl Name {
    /// Its name in flags and in JSON.
    pub(super) const fn key(self) -> &'static str {
        match self {
            Self::Muster => "muster",
            Self::Floor => "floor",
            Self::UringNoWait => "uring_no_wait",
            Self::Mmsg => "mmsg",
            Self::TokioUring => "tokio_uring",
            Self::Coturn => "coturn",
            Self::CoturnCustom => "coturn_custom",
            Self::TurnRs => "turn_rs",
        }
    }

    pub(super) const fn is_bare(self) -> bool {
        matches!(self, Self::Floor | Self::UringNoWait | Self::Mmsg | Self::TokioUring)
    }
}

#[derive(Clone)]
pub(super) struct Entrant {
    pub(super) name: Name,
    /// Its name for people, with its version.
    pub(super) label: String,
    pub(super) program: Program,
}

#[derive(Clone)]
pub(super) enum Program {
    Muster { executable: PathBuf },
    Forwarder,
    Coturn { executable: PathBuf, options: Vec<String> },
    TurnRs { executable: PathBuf },
}

/// The servers that were asked for and are installed.
pub(super) fn choose(options: &Options) -> Result<Vec<Entrant>> {
    let is_named = |name| options.servers.contains(&name);
    ensure!(options.coturn.is_some() || !is_named(Name::CoturnCustom), "coturn_custom needs --coturn PATH");
    let names =
        Name::value_variants().iter().copied().filter(|name| options.servers.is_empty() || is_named(*name));
    let entrants: Vec<_> =
        names.filter_map(|name| enter(name, options).transpose()).collect::<Result<_>>()?;
    ensure!(!entrants.is_empty(), "none of these servers is installed; name others with --servers");
    Ok(entrants)
}

fn enter(name: Name, options: &Options) -> Result<Option<Entrant>> {
    let found = match name {
        Name::Muster => Some((
            "Muster".to_owned(),
            Program::Muster { executable: muster_executable(options.muster.as_deref())? },
        )),
        Name::Floor => Some(("bare io_uring (floor)".to_owned(), Program::Forwarder)),
        Name::UringNoWait => Some(("bare io_uring, no wait".to_owned(), Program::Forwarder)),
        Name::Mmsg => Some(("bare recvmmsg".to_owned(), Program::Forwarder)),
        Name::TokioUring => Some(("bare tokio-uring".to_owned(), Program::Forwarder)),
        Name::Coturn => installed(name, "turnserver").map(|executable| coturn(executable, &[])),
        Name::CoturnCustom => match &options.coturn {
            Some(path) => {
                ensure!(
                    is_executable(path),
                    "--coturn: {} is not an executable; give the path of a turnserver",
                    path.display()
                );
                Some(coturn(std::path::absolute(path)?, &options.coturn_option))
            }
            None => None,
        },
        Name::TurnRs => installed(name, "turn-server")
            .map(|executable| (with_version("turn-rs", &executable), Program::TurnRs { executable })),
    };
    Ok(found.map(|(label, program)| Entrant { name, label, program }))
}

fn coturn(executable: PathBuf, options: &[String]) -> (String, Program) {
    let label = with_version("coturn", &executable) + if options.is_empty() { "" } else { ", tuned" };
    (
        label,
        Program::Coturn {
            executable,
            options: options.iter().map(|option| option.trim().to_owned()).collect(),
        },
    )
}

fn installed(name: Name, program: &str) -> Option<PathBuf> {
    let found = find_in_path(program);
    if found.is_none() {
        say(format!("{} is left out: there is no {program} on PATH", name.key()));
    }
    found
}

pub(super) fn find_in_path(program: &str) -> Option<PathBuf> {
    let path = env::split_paths(&env::var_os("PATH")?)
        .map(|dir| dir.join(program))
        .find(|path| is_executable(path))?;
    std::path::absolute(path).ok()
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

fn with_version(product: &str, executable: &Path) -> String {
    let output = Command::new(executable).arg("--version").stdin(Stdio::null()).output();
    let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let is_version = |word: &&str| word.contains('.') && word.chars().all(|c| c.is_ascii_digit() || c == '.');
    text.split_whitespace()
        .rfind(is_version)
        .map_or(product.to_owned(), |version| format!("{product} {version}"))
}
