//! The frontmatter, by the specification.

use std::sync::Arc;

use super::Issues;
use crate::error::{Error, Result, Source};
use crate::skill::Skill;
use crate::skill::frontmatter::{self, Frontmatter};
use crate::yaml::{Node, Value};

const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;
const MAX_COMPATIBILITY: usize = 500;

/// Returns where the body starts.
pub fn check(skill: &Skill, source: &Arc<Source>, file: &str, issues: &mut Issues) -> usize {
    let block = match frontmatter::find(source) {
        Frontmatter::Found(block) => block,
        other => {
            let fault = match other {
                Frontmatter::Unclosed(_) => "the frontmatter has no closing `---` line",
                _ => "the file does not start with frontmatter between two `---` lines",
            };
            issues.add("frontmatter", file, Some(1), fault);
            return 0;
        }
    };
    let mut fail = |rule: &str, error| issues.add_error(rule, file, error);
    match block.parse().and_then(|root| root.entries().map(drop).map(|()| root)) {
        Ok(root) => fields(skill, &root, &mut fail),
        Err(error) => fail("frontmatter", error),
    }
    let end = block.span().end;
    source.text[end..].find('\n').map_or(source.text.len(), |at| end + at + 1)
}

fn fields(skill: &Skill, root: &Node, fail: &mut impl FnMut(&str, Error)) {
    for (key, rule) in [("name", "name-format"), ("description", "description")] {
        root.require(key).err().into_iter().for_each(|error| fail(rule, error));
    }
    for (key, value) in root.entries().unwrap_or_default() {
        let mut test = |rule: &str, result: Result<()>| {
            if let Err(error) = result {
                fail(rule, Error { origin: Some(key.origin.clone()), ..error });
            }
        };
        match key.text().unwrap_or_default() {
            "name" => {
                test("name-format", filled("name", value).and_then(name_format));
                test("name-directory", value.text().map_or(Ok(()), |it| name_directory(it, skill)));
            }
            key @ "description" => match filled(key, value) {
                Ok(text) => test("description-length", at_most(key, text, MAX_DESCRIPTION)),
                Err(error) => test("description", Err(error)),
            },
            key @ "compatibility" => {
                test(key, filled(key, value).and_then(|it| at_most(key, it, MAX_COMPATIBILITY)));
            }
            key @ "license" => test("field-type", text(key, value).map(drop)),
            key @ "allowed-tools" => test(key, text(key, value).map(drop)),
            "metadata" => {
                test("field-type", value.entries().map(drop));
                for (key, value) in value.entries().unwrap_or_default() {
                    let key = format!("metadata.{}", key.text().unwrap_or_default());
                    test("metadata-value", text(&key, value).map(drop));
                }
            }
            key => {
                let error = Error::new(format!("`{key}` is not a key of the specification"));
                test("runtime-extension", Err(error.help("some hosts refuse such a skill")));
            }
        }
    }
}

fn text<'a>(key: &str, value: &'a Node) -> Result<&'a str> {
    match &value.value {
        Value::Null => Ok(""),
        _ => value.text().map_err(|error| Error::new(format!("`{key}`: {error}"))),
    }
}

fn filled<'a>(key: &str, value: &'a Node) -> Result<&'a str> {
    let text = text(key, value)?.trim();
    if text.is_empty() { Err(Error::new(format!("`{key}` is empty"))) } else { Ok(text) }
}

fn at_most(key: &str, text: &str, most: usize) -> Result<()> {
    match text.chars().count() {
        count if count <= most => Ok(()),
        count => Err(Error::new(format!("`{key}` has {count} characters, and may have {most}"))),
    }
}

fn name_format(name: &str) -> Result<()> {
    at_most("name", name, MAX_NAME)?;
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase())
    };
    if name.split('-').all(is_word) {
        return Ok(());
    }
    Err(Error::new(format!(
        "the name `{name}` is not lowercase letters and digits, with single hyphens between them"
    )))
}

/// A skill that is reached through a link has two folders' names.
fn name_directory(name: &str, skill: &Skill) -> Result<()> {
    let name = name.trim();
    if name == skill.name || skill.root.file_name().is_some_and(|real| real == name) {
        return Ok(());
    }
    Err(Error::new(format!("the name `{name}` is not that of the folder, `{}`", skill.name)))
}
