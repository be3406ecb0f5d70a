//! The comparison as an SVG bar chart. It paints its own ground, so it reads on any page.
//!
//! Labels are fixed words and version numbers, so only notes need escaping.

use std::fmt::{self, Display, Formatter};

use super::{
    Options,
    conditions::conditions,
    lineup::Name,
    results::{Cell, Results},
    workload::Workload,
};

const WIDTH: usize = 760;
const MARGIN: usize = 24;
const HEADER: usize = 52;
const NOTE: usize = 16;
const PANEL_HEADER: usize = 42;
const ROW: usize = 22;
const FOOTER: usize = 48;
const BARS_START: usize = 190;
const LONGEST_BAR: f64 = 340.0;
const DARK: &str = "@media (prefers-color-scheme:dark){.ground{fill:#0d1117;stroke:#3d444d}text{fill:#f0f6fc}\
    .note{fill:#9198a1}.muster{fill:#4493f8}.bare{fill:#656c76}}";

pub(super) struct Chart<'a> {
    pub(super) results: &'a Results,
    pub(super) options: &'a Options,
}

impl Display for Chart<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let panels = &self.results.workloads;
        let conditions = conditions(self.options, self.results);
        let mut y = HEADER + conditions.len() * NOTE;
        let height =
            y + panels.values().map(|cells| PANEL_HEADER + cells.len() * ROW).sum::<usize>() + FOOTER;
        self.write_head(f, height, &conditions)?;
        for (workload, cells) in panels {
            y += PANEL_HEADER;
            let (key, description) = (workload.key(), workload.description(self.options.separate_sends));
            writeln!(
                f,
                r#"<text x="{MARGIN}" y="{}" font-weight="bold">{key}: {description}</text>"#,
                y - 10
            )?;
            let mut cells: Vec<_> = cells.iter().collect();
            cells.sort_by_key(|(_, cell)| cell.median().map_or(u64::MAX, |median| median.cpu_ns));
            let dearest = cells.iter().filter_map(|(_, cell)| Some(cell.median()?.cpu_ns)).max().unwrap_or(1);
            for (name, cell) in cells {
                self.write_bar(f, y, (*workload, *name, cell), dearest)?;
                y += ROW;
            }
        }
        let retried = panels.values().flat_map(|cells| cells.values()).any(|cell| cell.discarded > 0);
        let retried = if retried { " * With a smaller window or rate, after loss." } else { "" };
        note(
            f,
            height - 18,
            &format!("Bare forwarders authenticate nothing. Each panel has its own scale.{retried}"),
        )?;
        writeln!(f, "</svg>")
    }
}

impl Chart<'_> {
    fn write_head(&self, f: &mut Formatter<'_>, height: usize, conditions: &[String]) -> fmt::Result {
        const TITLE: &str = "Server CPU per delivered datagram (shorter is better)";
        writeln!(
            f,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">
<title>{TITLE}</title>
<style>{DARK}</style>
<rect class="ground" x="0.5" y="0.5" width="{}" height="{}" rx="8" fill="#ffffff" stroke="#d1d9e0"/>
<text x="{MARGIN}" y="36" font-size="17" font-weight="bold">{TITLE}</text>"##,
            WIDTH - 1,
            height - 1
        )?;
        (58..).step_by(NOTE).zip(conditions).try_for_each(|(y, line)| note(f, y, line))
    }

    fn write_bar(
        &self,
        f: &mut Formatter<'_>,
        y: usize,
        bar: (Workload, Name, &Cell),
        dearest: u64,
    ) -> fmt::Result {
        let ((workload, name, cell), baseline) = (bar, y + 13);
        let (class, colour, weight) = match name {
            Name::Muster => ("muster", "#0969da", "bold"),
            _ if name.is_bare() => ("bare", "#afb8c1", "normal"),
            _ => ("turn", "#d98324", "normal"),
        };
        let cpu_ns = cell.median().map(|median| median.cpu_ns);
        let length = (cpu_ns.unwrap_or(0) as f64 / dearest as f64 * LONGEST_BAR).round() as usize;
        let mut value =
            cpu_ns.map_or("no run counted".to_owned(), |ns| format!("{:.1} µs", ns as f64 / 1000.0));
        if let Some(ratio) =
            cpu_ns.and_then(|ns| self.results.ratio(workload, ns)).filter(|_| name != Name::Muster)
        {
            value += &format!(" ({ratio:.2}×)");
        }
        if let Some(median) = cell.median().filter(|_| workload == Workload::Light) {
            value += &format!(", p99 {} µs", median.p99_us);
        }
        let (label, mark) = (&cell.label, if cell.discarded > 0 { " *" } else { "" });
        let (label_end, value_start) = (BARS_START - 10, BARS_START + length + 8);
        writeln!(
            f,
            r#"<text x="{label_end}" y="{baseline}" text-anchor="end" font-weight="{weight}">{label}</text>
<rect class="{class}" x="{BARS_START}" y="{y}" width="{length}" height="17" rx="2" fill="{colour}"/>
<text x="{value_start}" y="{baseline}" font-weight="{weight}">{value}{mark}</text>"#
        )
    }
}

fn note(f: &mut Formatter<'_>, y: usize, text: &str) -> fmt::Result {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    writeln!(f, r##"<text class="note" x="{MARGIN}" y="{y}" font-size="12" fill="#59636e">{text}</text>"##)
}
