//! What `/proc` and `/sys` say. Any file may be missing, as in a container.

use std::{collections::BTreeSet, fs, path::PathBuf};

pub(super) type Cores = BTreeSet<u32>;

pub(super) struct Machine {
    root: PathBuf,
}

impl Machine {
    pub(super) fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub(super) fn text(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.root.join(path)).ok().map(|text| text.trim().to_owned())
    }

    /// The names in a folder, in order.
    pub(super) fn names(&self, path: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(path)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    pub(super) fn sysctl(&self, name: &str) -> Option<u64> {
        self.text(&format!("proc/sys/{}", name.replace('.', "/")))?.parse().ok()
    }

    /// This process's soft limit, by its name in `/proc/self/limits`.
    pub(super) fn limit(&self, name: &str) -> Option<u64> {
        match self.field("proc/self/limits", name)?.as_str() {
            "unlimited" => Some(u64::MAX),
            number => number.parse().ok(),
        }
    }

    pub(super) fn filters_system_calls(&self) -> bool {
        self.field("proc/self/status", "Seccomp:").is_some_and(|mode| mode != "0")
    }

    /// The cores that this process may use. A mediator started in its place runs a worker on each.
    pub(super) fn allowed_cores(&self) -> Cores {
        parse_cores(&self.field("proc/self/status", "Cpus_allowed_list:").unwrap_or_default())
    }

    pub(super) fn cores(&self, path: &str) -> Option<Cores> {
        self.text(path).map(|list| parse_cores(&list)).filter(|cores| !cores.is_empty())
    }

    fn field(&self, path: &str, name: &str) -> Option<String> {
        let text = self.text(path)?;
        text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()).map(str::to_owned)
    }
}

/// Reads the kernel's list form, such as `0-3,8`.
fn parse_cores(list: &str) -> Cores {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse::<u32>().ok()?..=last.parse().ok()?)
    };
    list.split(',').filter_map(range).flatten().collect()
}

/// Writes the list form, which `taskset` and `CPUAffinity=` take.
pub(super) fn list(cores: &Cores) -> String {
    let cores: Vec<_> = cores.iter().copied().collect();
    let runs = cores.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}
