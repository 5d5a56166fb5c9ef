//! What can be told from text that is written for a reader.

use std::collections::{BTreeMap, BTreeSet};

use super::commands::base_name;
use super::markdown::{self, Piece};
use super::sources::{Language, Sources};
use super::table::TABLE;
use crate::policy::environment::looks_secret;
use crate::shell::found::{Found, What};
use crate::shell::{self, Shell};

/// The instructions, and all the Markdown that they lead to, as indexes into the texts.
pub fn referred(sources: &Sources) -> BTreeSet<usize> {
    // By the last part of a mention: a file's name, or its folder's with a `/`.
    let mut unread: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let mut queue = Vec::new();
    for (index, text) in sources.texts.iter().enumerate() {
        if text.is_entry {
            queue.push(index);
        } else if text.language == Language::Markdown {
            let folder = text.file.rsplit('/').nth(1).map(|folder| format!("{folder}/"));
            let keys = [base_name(&text.file).to_owned()].into_iter().chain(folder);
            // Every skill says `SKILL.md`, and many say `README.md`, without meaning these.
            let is_common = |key: &String| ["SKILL.md", "README.md"].contains(&key.as_str());
            let keys =
                keys.map(|key| if is_common(&key) { last_two(&text.file).to_owned() } else { key });
            keys.for_each(|key| unread.entry(key.to_lowercase()).or_default().push(index));
        }
    }
    let mut referred = BTreeSet::new();
    while let Some(index) = queue.pop() {
        if !referred.insert(index) || unread.is_empty() {
            continue;
        }
        for (_, path) in markdown::mentions(&sources.texts[index].source.text) {
            for key in [base_name(path), last_two(path)] {
                queue.extend(unread.remove(&key.to_lowercase()).unwrap_or_default());
            }
        }
    }
    referred
}

fn last_two(path: &str) -> &str {
    path.rmatch_indices('/').nth(1).map_or(path, |(at, _)| &path[at + 1..])
}

/// The folder beside the skill that `path` leads into, when `file` mentions it.
pub fn sibling(file: &str, path: &str) -> Option<String> {
    let rest = path.trim_start_matches("../");
    let ups = (path.len() - rest.len()) / 3;
    let (name, _) = rest.split_once('/')?;
    // Authors count from the file, or from the skill's folder.
    (ups == 1 || ups == file.split('/').count()).then(|| name.to_owned())
}

/// A shell fence. Most of its variables are blanks for the agent to fill in.
pub fn fence(text: &str, is_entry: bool, shell: &mut Shell) -> Vec<Found> {
    let mut found =
        shell.extract(&shell::without_decoration(text, |word| TABLE.is_well_known(word)));
    // Nobody gives a blank a default, as in `${STATE_DIR:-x}`.
    let defaulted = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once(":-")?.0));
    let defaulted: BTreeSet<&str> = defaulted.filter(|name| name.contains('_')).collect();
    found.retain(|found| match &found.what {
        What::Variable(name) if is_entry && defaulted.contains(name.as_str()) => true,
        What::Variable(name) => {
            looks_secret(name) || TABLE.is_setting(name) || is_entry && !TABLE.is_blank(name)
        }
        What::Command(argv) => !is_sentence(argv),
        _ => true,
    });
    // `export API_KEY=your-key` tells the user what to set.
    for line in text.split_inclusive('\n') {
        let set = line.trim_start().strip_prefix("export ").and_then(|rest| rest.split_once('='));
        if let Some((name, _)) =
            set.filter(|(name, value)| looks_secret(name) && !value.contains('$'))
        {
            let start = line.as_ptr().addr() - text.as_ptr().addr();
            let span = start..start + line.trim_end().len();
            found.push(Found { what: What::Variable(name.to_owned()), span });
        }
    }
    found
}

/// Output or a remark, in a fence that says it is shell.
fn is_sentence(argv: &[String]) -> bool {
    let (first, second) = (argv[0].as_str(), argv.get(1).map_or("", String::as_str));
    // Samples call functions that they never define.
    let is_odd = first.contains('_') || matches!(second, "=" | ":" | "{" | "→");
    let is_english = TABLE.has("small-words", first) || TABLE.has("small-words", second);
    (is_odd || is_english) && !TABLE.is_well_known(first) && !first.contains('/')
}

/// Inline code, or a fence with no label, if it starts as a command does.
pub fn commands(text: &str) -> Vec<Found> {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    let mut words =
        first.unwrap_or_default().split(' ').skip_while(|it| *it == "$" || it.contains('='));
    let (program, argument) = (words.next().unwrap_or_default(), words.next());
    let is_name = program.starts_with(|c: char| c.is_ascii_lowercase() || c == '.' || c == '$');
    let is_command = match argument {
        Some(argument) => {
            is_name
                && !TABLE.has("small-words", argument)
                && !argument.starts_with(['=', ':', '(', '{'])
        }
        None => false,
    };
    if !is_command {
        return Vec::new();
    }
    let mut found = fence(text, false, &mut Shell::new(&*TABLE));
    // The rest of it means something only if it does start with a program.
    if !TABLE.is_well_known(program) && !matches!(program, "cd" | "export" | "source" | "echo") {
        found.retain(|it| matches!(&it.what, What::Command(argv) if argv[0] == program));
    }
    found
}

/// As in "never run `x`" and "needs no `x`".
pub fn is_denied(piece: &Piece) -> bool {
    let mut lead = piece.lead.iter().skip_while(|word| is_running_verb(word) || *word == "use");
    lead.next().is_some_and(|word| TABLE.has("denying-words", word))
}

/// As in "run `x y`", which shows that `x` is a program.
pub fn is_ordered(piece: &Piece) -> bool {
    piece.lead.first().is_some_and(|word| is_running_verb(word)) && !is_denied(piece)
}

fn is_running_verb(word: &str) -> bool {
    TABLE.has("running-verbs", word.trim_end_matches(':'))
}

/// Whether a file's tables name so many programs that they list what a project might use.
pub fn has_catalogue(pieces: &[Piece]) -> bool {
    const MAX_TOOLS: usize = 10;
    let cells = pieces.iter().filter(|piece| piece.in_table);
    let programs = cells.filter_map(|piece| Some(piece.text.split_once(' ')?.0));
    programs.filter(|name| TABLE.is_well_known(name)).collect::<BTreeSet<_>>().len() > MAX_TOOLS
}

/// Whether a verb of changing is soon followed by something that is kept in a project.
pub fn speaks_of_editing(text: &str) -> bool {
    let mut since_verb = usize::MAX;
    text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).any(|word| {
        let word = word.to_ascii_lowercase();
        let is_verb = TABLE.has("editing-verbs", &word);
        since_verb = if is_verb { 0 } else { since_verb.saturating_add(1) };
        since_verb <= 4 && TABLE.has("edited-things", &word)
    })
}
