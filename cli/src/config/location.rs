//! How a command is told which service to manage.

use std::path::PathBuf;

pub(crate) const DEFAULT_DIR: &str = "muster-data";
pub(crate) const FILE_NAME: &str = "muster.toml";

#[derive(clap::Args)]
pub(crate) struct Location {
    /// The folder that holds muster.toml
    #[arg(long, default_value = DEFAULT_DIR)]
    dir: PathBuf,
    /// The configuration file, in place of --dir
    #[arg(long, value_name = "FILE", conflicts_with = "dir")]
    config: Option<PathBuf>,
}

impl Location {
    pub(crate) fn file(&self) -> PathBuf {
        self.config.clone().unwrap_or_else(|| self.dir.join(FILE_NAME))
    }
}
