//! Files that are whole or absent, even after a power cut.

use std::{
    fs::{self, DirBuilder, File, Metadata},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown},
    path::Path,
};

use anyhow::{Error, Result, anyhow};
use nix::unistd::geteuid;
use tempfile::NamedTempFile;

pub(crate) fn create_private(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// A new file has mode 0600. An old one keeps its mode and owner, and a link to it stays a link.
pub(crate) fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let dir = path.parent().unwrap_or(&path);
        let mut file = NamedTempFile::new_in(dir)?;
        if let Ok(old) = fs::metadata(&path) {
            own_like(file.as_file(), &old)?;
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(dir)?.sync_all()
    };
    write().map_err(|error| unwritable(path, &error))
}

/// As [`replace`], for text with plain line ends: it gets the old file's byte-order mark and line ends.
pub(crate) fn rewrite(path: &Path, text: &str) -> Result<()> {
    let old = fs::read_to_string(path).map_err(|error| unwritable(path, &error))?;
    let mark = if old.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    replace(path, &format!("{mark}{}", text.replace("\r\n", "\n").replace('\n', line_end)))
}

/// Opens a file to take a lock on, since a file that gets replaced cannot hold one.
pub(crate) fn lock_file(path: &Path) -> Result<File> {
    let open = || match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => File::open(path),
        // Root's file must not lock out the folder's owner.
        Ok(file) if geteuid().is_root() => {
            own_like(&file, &fs::metadata(path.with_file_name("."))?).map(|()| file)
        }
        other => other,
    };
    open().map_err(|error| unwritable(path, &error))
}

fn own_like(file: &File, model: &Metadata) -> io::Result<()> {
    let own = file.metadata()?;
    if (own.uid(), own.gid()) == (model.uid(), model.gid()) {
        return Ok(());
    }
    fchown(file, Some(model.uid()), Some(model.gid()))
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    anyhow!("cannot write {}: {error}; run as its owner or as root, and check the free space", path.display())
}
