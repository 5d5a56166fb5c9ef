//! Finds the scripts that a hook's commands start. It reads the usual spellings, and runs nothing.

use std::path::{Path, PathBuf};

use jsonc_parser::Scanner;
use jsonc_parser::tokens::Token;
use saphyr_parser::{Event, Parser};

use super::references::PROFILE;
use crate::error::Result;
use crate::shell;
use crate::shell::found::UNKNOWN;

/// How many levels of `sh -c` are read.
const MAX_SHELLS: usize = 4;

/// What the variables of a command stand for.
#[derive(Clone, Copy)]
pub struct Folders<'a> {
    pub project: &'a Path,
    /// The folder of the hook's own file.
    pub own: &'a Path,
    pub home: &'a Path,
}

/// As much of JSON, YAML and TOML as it takes to find a key's texts at any depth.
enum Piece {
    Text(String),
    ListStart,
    ListEnd,
    Map,
}

/// The text, or each text of the list, that follows one of these keys.
pub fn values(file: &Path, text: &str, keys: &[String]) -> Vec<String> {
    let pieces = match file.extension().and_then(|ending| ending.to_str()) {
        _ if keys.is_empty() => Vec::new(),
        Some("json" | "jsonc") => json(text),
        Some("toml") => {
            text.lines().filter_map(|line| line.split_once('=')).flat_map(toml).collect()
        }
        _ => yaml(text),
    };
    let (mut found, mut is_wanted, mut in_list) = (Vec::new(), false, false);
    for piece in pieces {
        match piece {
            Piece::Text(text) if is_wanted => {
                found.push(text);
                is_wanted = in_list;
            }
            Piece::Text(text) => is_wanted = keys.contains(&text),
            Piece::ListStart => in_list = is_wanted,
            Piece::ListEnd | Piece::Map => (is_wanted, in_list) = (false, false),
        }
        // In `"type": "command", "command": "x"` the first was a value, and this is the key.
        if found.pop_if(|text| keys.contains(text)).is_some() {
            is_wanted = true;
        }
    }
    found
}

fn json(text: &str) -> Vec<Piece> {
    let mut scanner = Scanner::new(text, &Default::default());
    let pieces = std::iter::from_fn(|| scanner.scan().ok()?).filter_map(|token| match token {
        Token::String(text) => Some(Piece::Text(text.into_owned())),
        Token::OpenBracket => Some(Piece::ListStart),
        Token::CloseBracket => Some(Piece::ListEnd),
        Token::OpenBrace | Token::CloseBrace => Some(Piece::Map),
        _ => None,
    });
    pieces.collect()
}

fn yaml(text: &str) -> Vec<Piece> {
    let events = Parser::new_from_str(text).map_while(Result::ok);
    let pieces = events.map(|(event, _)| match event {
        Event::Scalar(text, ..) => Piece::Text(text.into_owned()),
        Event::SequenceStart(..) => Piece::ListStart,
        Event::SequenceEnd => Piece::ListEnd,
        _ => Piece::Map,
    });
    pieces.collect()
}

/// A value on one line is spelt as in YAML.
fn toml((key, value): (&str, &str)) -> Vec<Piece> {
    yaml(&format!("{}: {value}", key.trim()))
}

/// The script of each command in a text. One that is missing counts, since a jail could make it.
pub fn scripts(text: &str, folders: &Folders) -> Result<Vec<PathBuf>> {
    // These marks are plain words to the parser.
    let project = PROFILE.project_folder.iter().map(|it| (it.as_str(), "%PROJECT%"));
    let own = PROFILE.own_folder.iter().map(|it| (it.as_str(), "%OWN%"));
    let spellings = project.chain(own).chain([("$HOME", "%HOME%"), ("${HOME}", "%HOME%")]);
    let text = spellings.fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
    scripts_from(&text, folders, folders.project.to_owned(), MAX_SHELLS)
}

fn scripts_from(
    text: &str,
    folders: &Folders,
    mut current: PathBuf,
    shells: usize,
) -> Result<Vec<PathBuf>> {
    let (mut found, Folders { project, own, home }) = (Vec::new(), *folders);
    let bases = [("%PROJECT%", project), ("%OWN%", own), ("%HOME%", home), ("~", home)];
    for words in shell::commands(text)? {
        let locate = |word: &str| {
            let (first, rest) = word.split_once('/').unwrap_or((word, ""));
            let base = bases.into_iter().find(|(name, _)| *name == first);
            let (base, rest) = base.map_or((&*current, word), |(_, base)| (base, rest));
            (!rest.contains([UNKNOWN, '%', '$', '*', '{'])).then(|| base.join(rest))
        };
        match first_operand(&words) {
            Some(Operand::Word("cd", _)) if words.len() == 2 => {
                current = locate(&words[1]).unwrap_or(current);
            }
            Some(Operand::Word(word, is_launched)) => {
                let is_script = |path: &PathBuf| match path.metadata() {
                    Ok(found) => found.is_file(),
                    Err(_) if word.contains('/') => {
                        path.extension().is_some() || word.starts_with(['.', '%'])
                    }
                    Err(_) => is_launched && path.extension().is_some(),
                };
                found.extend(locate(word).filter(is_script));
            }
            Some(Operand::Shell(text)) if shells > 0 => {
                found.extend(scripts_from(text, folders, current.clone(), shells - 1)?);
            }
            _ => {}
        }
    }
    Ok(found)
}

enum Operand<'a> {
    /// With whether a launcher came before it.
    Word(&'a str, bool),
    /// The text of `sh -c`.
    Shell(&'a str),
}

/// The first word that is no launcher, option or assignment.
fn first_operand(words: &[String]) -> Option<Operand<'_>> {
    let (mut words, mut launcher) = (words.iter(), None);
    while let Some(word) = words.next() {
        let name = word.rsplit('/').next().unwrap_or(word);
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_bare = name == word || word.starts_with('/') || word.contains("bin/");
        let gives_text = word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
        // As in `timeout 30s`, `nice -n 5` and `xargs -I {}`.
        let is_setting =
            word.trim_end_matches(['s', 'm', 'h']).parse::<f32>().is_ok() || word == "{}";
        if is_bare && PROFILE.launchers.iter().any(|it| it == name || it == unversioned) {
            launcher = Some(name);
        } else if gives_text && launcher.is_some_and(|it| it.ends_with("sh")) {
            return Some(Operand::Shell(words.next()?));
        } else if PROFILE.scriptless_options.contains(word) {
            return None;
        } else if PROFILE.valued_options.contains(word) {
            words.next();
        } else if !word.starts_with('-') && !word.contains('=') && !is_setting {
            return Some(Operand::Word(word, launcher.is_some()));
        }
    }
    None
}
