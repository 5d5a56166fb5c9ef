//! Steps and undos as text. All that a jail chose is escaped, and stays on its own row.

use std::fmt::Write;
use std::io::Read;
use std::path::Path;

use miniserde::Serialize;

use super::listing::{Listing, Row, shown};
use super::node::{self, Kind, Node};
use super::step::{Change, Origin};
use super::{Journal, Step, Undo, git, remade};
use crate::diff;
use crate::policy::files;
use crate::policy::masks::{self, Content};
use crate::text::{self, Style, clip, count, escape, quote};

/// The largest file that a diff shows.
const MAX_TEXT: u64 = 1 << 20;
const SECRET: &str = "it may hold secrets";

/// What an undo does, or has done. Its texts are not escaped.
#[derive(Serialize)]
pub struct Restoration {
    pub step: String,
    pub restored: Vec<String>,
    pub removed: Vec<String>,
    pub skipped: Vec<Note>,
    pub not_kept: Vec<Note>,
}

#[derive(Serialize)]
pub struct Note {
    pub path: String,
    pub reason: String,
}

/// A name in quotes if it could be taken for a name and our own words.
fn name(path: &str) -> String {
    let is_plain = path.chars().all(|c| c.is_ascii_graphic() && !"\"\\(),;".contains(c));
    if is_plain { path.to_owned() } else { text::quoted(path) }
}

fn first(rows: Vec<String>, most: usize) -> String {
    let more = (rows.len() > most).then(|| format!("and {} more", rows.len() - most));
    rows.into_iter().take(most).chain(more).map(|row| format!("  {row}\n")).collect()
}

impl Listing {
    /// One line, as in `notes changed 4 files; 1 runs later (package.json)`.
    pub fn summary(&self) -> String {
        let number =
            |kinds: &[&str]| self.changes.iter().filter(|it| kinds.contains(&it.change)).count();
        let files = self.changes.iter().filter(|row| row.is_file()).count();
        let mut what = Vec::from_iter((files > 0).then(|| count(files, "file")));
        let folders = self.changes.iter().filter(|row| row.change == "folder");
        what.extend(folders.take(3).map(|row| name(&clip(&row.path, 60))));
        let commits = number(&["commit"]);
        if commits == 0 && (what.is_empty() || number(&["ref", "git"]) > 0) {
            what.push("git's data".to_owned());
        }
        let who = match &self.undoes {
            Some(id) => format!("the undo of {}", escape(id)),
            None => text::list(&self.skills, 3),
        };
        let done = [
            (!what.is_empty()).then(|| format!("changed {}", what.join(", "))),
            (commits > 0).then(|| format!("added {}", count(commits, "commit"))),
        ];
        let mut line =
            format!("{who} {}", Vec::from_iter(done.into_iter().flatten()).join(" and "));
        let later = self.changes.iter().filter(|row| row.runs_later.is_some());
        let later = Vec::from_iter(later.map(|row| name(&clip(&row.path, 60))));
        if !later.is_empty() {
            let verb = if later.len() == 1 { "runs" } else { "run" };
            let _ = write!(line, "; {} {verb} later ({})", later.len(), text::list(&later, 3));
        }
        line
    }

    pub fn heading(&self) -> String {
        let time = self.time.get(..16).unwrap_or_default().replace('T', " ");
        let state = match (self.running, self.cut_short) {
            (true, _) => " (still running)",
            (_, true) => " (cut short)",
            _ if self.from_snapshot => " (with anyone's changes during its commands)",
            _ => "",
        };
        format!("{}  {time} UTC  {}{state}", escape(&self.id), self.summary())
    }

    /// The heading, and at most `most` rows.
    pub fn render(&self, most: usize, style: Style) -> String {
        let row = |Row { change, path, detail, runs_later }: &Row| {
            let later = runs_later.iter().map(|why| style.yellow(&format!("  runs later: {why}")));
            let detail = detail.iter().map(|detail| format!("  ({})", clip(detail, 300)));
            format!("{change:<7}  {}{}", name(path), later.chain(detail).collect::<String>())
        };
        format!(
            "{}\n{}",
            style.bold(&self.heading()),
            first(self.changes.iter().map(row).collect(), most)
        )
    }
}

impl Journal {
    /// What a step that has changed something ends with. `command` is how the user calls SkillJail.
    pub fn last_line(&self, step: &str, command: &str) -> Option<String> {
        Some(match self.step_named(step).transpose()? {
            Ok(step) => {
                format!("{}. {command} changes, {command} undo", self.list(&step).summary())
            }
            Err(error) => escape(error.message),
        })
    }

    pub fn nothing(&self) -> String {
        format!("The journal has no changes in {}.\n", escape(self.workspace()))
    }

    /// The latest steps, and a line for each. One that is damaged hides no other.
    pub fn overview(&self, most: usize) -> (Vec<Listing>, String) {
        let (mut listings, mut text) = (Vec::new(), String::new());
        for step in self.steps().take(most) {
            let listing = step.map(|step| self.list(&step));
            text +=
                &(listing.as_ref().map_or_else(|it| escape(&it.message), Listing::heading) + "\n");
            listings.extend(listing);
        }
        (listings, if text.is_empty() { self.nothing() } else { text })
    }

    /// The diffs of a step's files, in the order of its listing, in about `most` rows.
    pub fn diff(&self, step: &Step, listing: &Listing, most: usize, style: Style) -> String {
        let changes =
            step.changes.iter().map(|(path, change)| (shown(self.short(path)), (path, change)));
        let changes = std::collections::HashMap::<_, _>::from_iter(changes);
        let rows = listing
            .changes
            .iter()
            .filter(|row| ["added", "edited", "deleted"].contains(&row.change));
        let files = Vec::from_iter(rows.filter_map(|row| Some((row, changes.get(&row.path)?))));
        let diffs =
            files.into_iter().map(|(row, (path, Change { before, after, .. }))| diff::Change {
                name: row.path.clone(),
                old: self.text(step, path, before),
                new: self.text(step, path, after).and_then(|new| {
                    match self.text(step, path, before) {
                        Err(why) if !after.exists() => Err(why),
                        _ => Ok(new),
                    }
                }),
            });
        diff::render(diffs, most, style)
    }

    fn text(&self, step: &Step, path: &Path, node: &Node) -> Result<String, &'static str> {
        match node.kind {
            Kind::Absent => return Ok(String::new()),
            Kind::Link => {
                let target = node::decode(node.content.as_deref().unwrap_or_default());
                return Ok(format!("a link to {}\n", shown(&target)));
            }
            Kind::File if files::is_hidden_by_name(path) && !masks::is_maskable_name(path) => {
                return Err(SECRET);
            }
            Kind::File if node.size <= MAX_TEXT => {}
            Kind::File => return Err("it is larger than 1 MiB"),
            _ => return Err("it is not a file, or has been changed since"),
        }
        let mut bytes = Vec::new();
        let file = step.copy(node).or_else(|_| step.trees().open(path));
        let _ = file.and_then(|file| file.take(MAX_TEXT).read_to_end(&mut bytes));
        if super::copies::hash(&bytes[..]).ok() != node.content {
            return Err("it has been changed since, or no copy was kept");
        }
        if masks::mask(path, &Content::Bytes(bytes.clone())).is_some() {
            return Err(SECRET);
        }
        let is_binary = bytes.contains(&0) && crate::textfile::utf16(&bytes).is_none();
        if is_binary { Err("it is not text") } else { Ok(crate::textfile::decode(&bytes)) }
    }

    pub fn restoration(&self, undo: &Undo) -> Restoration {
        let path = |path: &Path, node: &Node| match node.kind {
            Kind::Folder => shown(&self.short(path).join("")),
            _ => shown(self.short(path)),
        };
        let (restored, removed): (Vec<_>, Vec<_>) =
            undo.restored.iter().partition(|(_, it)| it.before.exists());
        let note = |path: &Path, reason| Note { path: shown(path), reason };
        let not_kept = undo.remade.iter().filter_map(|(folder, origin)| {
            let kind = remade::by_name(folder)?;
            let advice = match origin {
                Origin::Old => kind.advice.clone(),
                Origin::Made => "the step made it, so you can delete it".to_owned(),
                Origin::Moved(from) => format!("it belongs at {}", shown(self.short(from))),
            };
            Some(note(&self.short(folder).join(""), format!("{}; {advice}", kind.about)))
        });
        Restoration {
            step: undo.step.id.clone(),
            restored: restored.iter().map(|(at, change)| path(at, &change.before)).collect(),
            removed: removed.iter().map(|(at, change)| path(at, &change.after)).collect(),
            skipped: undo
                .skipped
                .iter()
                .map(|(at, why)| note(self.short(at), why.clone()))
                .collect(),
            not_kept: not_kept.collect(),
        }
    }
}

impl Restoration {
    pub fn is_empty(&self) -> bool {
        self.restored.is_empty() && self.removed.is_empty()
    }

    /// What it will do, in at most `most` rows of each kind.
    pub fn plan(&self, most: usize) -> String {
        let rows = |verb: &str, paths: &[String]| {
            let (gits, files): (Vec<_>, Vec<_>) =
                paths.iter().partition(|it| git::inside(&Path::new("/").join(it)).is_some());
            let gits = (!gits.is_empty())
                .then(|| format!("{verb:<7}  {} in .git", count(gits.len(), "path")));
            first(
                gits.into_iter()
                    .chain(files.iter().map(|it| format!("{verb:<7}  {}", name(it))))
                    .collect(),
                most,
            )
        };
        rows("restore", &self.restored) + &rows("remove", &self.removed) + &self.notes(most)
    }

    /// What it has done.
    pub fn result(&self, most: usize) -> String {
        if self.is_empty() {
            let what = if self.skipped.is_empty() { "is left to restore" } else { "was restored" };
            return format!("Nothing {what}.\n{}", self.notes(most));
        }
        let (restored, removed) = (count(self.restored.len(), "path"), self.removed.len());
        format!("Restored {restored}, and removed {removed}.\n{}", self.notes(most))
    }

    fn notes(&self, most: usize) -> String {
        let row = |verb: &str, it: &Note| {
            format!("{verb:<7}  {}  ({})", name(&it.path), escape(&it.reason))
        };
        let mut text = first(self.skipped.iter().map(|it| row("skip", it)).collect(), most);
        text += &first(self.not_kept.iter().map(|it| row("leave", it)).collect(), most);
        if !self.skipped.is_empty() {
            let line = format!("skilljail undo --step {} --print PATH", quote(&self.step));
            let _ = writeln!(text, "`{}` prints a file as it was.", escape(line));
        }
        text
    }
}
