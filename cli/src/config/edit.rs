//! Changes to muster.toml that keep all else as it was written.

use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, TableLike};

use super::{Config, Source};
use crate::files;

/// Applies `change` and replaces the file, unless the result is invalid. Concurrent edits take turns.
pub(crate) fn apply<T>(
    path: &Path,
    change: impl FnOnce(&Config, &mut DocumentMut) -> Result<T>,
) -> Result<T> {
    // A wrong path must leave no lock file behind.
    Source::read(path)?;
    let lock = files::lock_file(&path.canonicalize()?.with_added_extension("lock"))?;
    lock.lock().with_context(|| format!("cannot lock {}", path.display()))?;

    let source = Source::read(path)?;
    let before = Config::of(&source)?;
    let mut document = source.text().parse()?;
    let result = change(&before, &mut document)?;
    let text = document.to_string();
    validate(&source.with_text(text.clone())).context("nothing was changed")?;
    files::rewrite(path, &text)?;
    Ok(result)
}

fn validate(source: &Source) -> Result<()> {
    let mut config = Config::of(source)?;
    // The running role may have this from a flag, and no edit touches the listeners.
    config.api.insecure_http = true;
    // Only the service itself sees the other providers' secrets.
    if config.secrets().folder().is_some() { config.api_setup().map(drop) } else { config.validate_api() }
}

/// How a list of tables is written if it is new. An old one keeps its form.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// `[[key]]`
    Headers,
    /// `key = [{ .. }]`
    Inline,
}

pub(crate) fn push(parent: &mut dyn TableLike, key: &str, form: Form, entry: InlineTable) -> Result<()> {
    let empty = match form {
        Form::Headers => Item::ArrayOfTables(ArrayOfTables::new()),
        Form::Inline => Item::Value(Array::new().into()),
    };
    match parent.entry(key).or_insert(empty) {
        Item::ArrayOfTables(tables) => tables.push(entry.into_table()),
        other => push_line(other.as_array_mut().with_context(|| format!("{key} is no list"))?, entry),
    }
    Ok(())
}

/// Puts the entry on a line of its own, after any comment on the one before.
fn push_line(array: &mut Array, entry: InlineTable) {
    let mut before = array.trailing().as_str().unwrap_or_default().to_owned();
    if let Some(last) = array.iter_mut().last() {
        before.insert_str(0, last.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default());
        last.decor_mut().set_suffix("");
    }
    array.push_formatted(toml_edit::Value::from(entry).decorated(format!("{}\n  ", before.trim_end()), ""));
    array.set_trailing_comma(true);
    array.set_trailing("\n");
}

pub(crate) fn remove(parent: &mut dyn TableLike, key: &str, index: usize) -> Result<()> {
    match parent.get_mut(key) {
        Some(Item::ArrayOfTables(tables)) => drop(tables.remove(index)),
        other => {
            let array = other.and_then(Item::as_array_mut).with_context(|| format!("{key} is no list"))?;
            remove_line(array, index);
        }
    }
    Ok(())
}

/// The comment after an entry is stored before the next one, and must outlive that.
fn remove_line(array: &mut Array, index: usize) {
    let prefix = |value: &toml_edit::Value| {
        value.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default().to_owned()
    };
    let before = prefix(&array.remove(index));
    if !before.contains('#') {
        return;
    }
    let join = |after: &str| format!("{}\n{}", before.trim_end(), after.trim_start_matches(['\r', '\n']));
    match array.get_mut(index) {
        Some(next) => {
            let joined = join(&prefix(next));
            next.decor_mut().set_prefix(joined);
        }
        None => array.set_trailing(join(array.trailing().as_str().unwrap_or_default())),
    }
}
