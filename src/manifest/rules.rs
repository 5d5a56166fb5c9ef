//! The text of one rule: a path, a program, a variable's name, a reason.

use super::{Base, PathSpec, ProgramSpec};
use crate::error::{Error, Result};
use crate::text::is_invisible;

const MAX_RULE_BYTES: usize = 1024;
/// Well within the nesting that a glob's regular expression may have.
const MAX_BRACES: usize = 32;

const VARIABLES: [(&str, Base); 4] = [
    ("$SKILL", Base::Skill),
    ("$WORKSPACE", Base::Workspace),
    ("$TMP", Base::Tmp),
    ("$HOME", Base::Home),
];

/// A rule that nothing can enforce is refused by name, and never ignored.
pub fn refusal(rule: &str, missing: &str) -> Error {
    Error::new(format!("`{rule}` has no enforcement point: {missing}"))
}

/// Refuses text that would not mean what a person who reads it sees.
pub fn legible(text: &str) -> Result<&str> {
    let (fault, mend) = if text.len() > MAX_RULE_BYTES {
        return Err(Error::new(format!("a rule is longer than {MAX_RULE_BYTES} bytes")));
    } else if text.is_empty() {
        return Err(Error::new("a rule is empty"));
    } else if text.contains(char::REPLACEMENT_CHARACTER) {
        ("holds bytes that are not UTF-8", "save the file as UTF-8")
    } else if text.contains(is_invisible) {
        ("holds an invisible character", "remove it")
    } else if text.trim() != text {
        ("starts or ends with a space", "remove it")
    } else if text.starts_with(['“', '”', '„', '‘', '’']) {
        ("is in curly quotes", "use straight quotes")
    } else {
        return Ok(text);
    };
    Err(Error::new(format!("the rule `{text}` {fault}")).help(mend))
}

impl PathSpec {
    pub fn parse(text: &str) -> Result<Self> {
        let fault = |fault: &str| Error::new(format!("the path `{text}` {fault}"));
        if legible(text)?.contains('\\') {
            return Err(fault("holds a backslash")
                .help("separate folders with `/`, and write a literal `[` as `[[]`"));
        }
        let (first, rest) = text.split_once('/').unwrap_or((text, ""));
        let base = match first {
            "" => Base::Root,
            "~" => Base::Home,
            _ if first.starts_with('$') => variable(first, text)?,
            _ if first.starts_with('~') => {
                return Err(fault("names another user's home").help("write `~/` for your own"));
            }
            _ => {
                let tail = Some(text.trim_start_matches("./")).filter(|tail| *tail != ".");
                let tail = tail.unwrap_or_default();
                return Err(fault("is relative")
                    .help(format!("write `$WORKSPACE/{tail}` or `$SKILL/{tail}`")));
            }
        };
        let starts_name = |c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '{' | '(');
        if rest.split('$').skip(1).any(|after| after.starts_with(starts_name)) {
            return Err(refusal(text, "a variable is expanded only at the start of a path"));
        }
        if rest.split(['/', '{', ',', '}']).any(|part| part == "..") {
            return Err(fault("holds `..`").help("name the folder that it leads to"));
        }
        let parts: Vec<&str> = rest.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let path = Self { base, rest: parts.join("/") };
        if path.rest.matches('{').count() > MAX_BRACES {
            return Err(fault(&format!("has more than {MAX_BRACES} pairs of braces")));
        }
        if path.is_glob() {
            globset::Glob::new(&path.rest)
                .map_err(|cause| fault(&format!("is not a valid glob: {}", cause.kind())))?;
        }
        Ok(path)
    }

    pub fn is_glob(&self) -> bool {
        self.rest.contains(['*', '?', '[', '{'])
    }

    /// `rest` with its escapes undone, if it has no wildcard. `[*]` stands for a `*`, and so on.
    pub fn literal(&self) -> Option<String> {
        let (mut literal, mut rest) = (String::new(), self.rest.as_str());
        while let Some(at) = rest.find(['*', '?', '[', '{']) {
            let escaped = rest.get(at..at + 3).map(str::as_bytes);
            let Some([b'[', sign @ (b'*' | b'?' | b'[' | b']' | b'{' | b'}' | b'$'), b']']) =
                escaped
            else {
                return None;
            };
            literal += &rest[..at];
            literal.push(char::from(*sign));
            rest = &rest[at + 3..];
        }
        Some(literal + rest)
    }
}

/// A path with no wildcard, in its usual spelling.
pub fn one_path(text: &str) -> Result<String> {
    let path = PathSpec::parse(text)?;
    let pattern = || Error::new(format!("`{text}` is a pattern, and only one path can stand here"));
    path.literal().map(|_| path.to_string()).ok_or_else(pattern)
}

/// `$NAME` or `${NAME}`, the first part of the path `rule`.
fn variable(part: &str, rule: &str) -> Result<Base> {
    let braced = part.strip_prefix("${").and_then(|name| name.strip_suffix('}'));
    let name = braced.map_or(part.to_owned(), |name| format!("${name}"));
    let found = VARIABLES.iter().find(|(known, _)| *known == name);
    found.map(|(_, base)| *base).ok_or_else(|| {
        let unknown = Error::unknown("variable", &name, VARIABLES.map(|(name, _)| name));
        let missing = format!("{unknown}, so the path cannot be resolved before launch");
        Error { help: unknown.help, ..refusal(rule, &missing) }
    })
}

pub fn program(text: &str) -> Result<ProgramSpec> {
    let glob = || {
        refusal(text, "programs are allowed by exact name or path, not by pattern")
            .help("list each program, or name their folder")
    };
    if text == "*" {
        Ok(ProgramSpec::Any)
    } else if text.starts_with(['/', '$', '~', '.'])
        || text.split(' ').next().is_some_and(|word| word.contains('/'))
    {
        let path = PathSpec::parse(text)?;
        if path.is_glob() { Err(glob()) } else { Ok(ProgramSpec::Path(path)) }
    } else if text.contains(|c: char| c.is_whitespace() || matches!(c, ',' | ':' | '(')) {
        Err(refusal(text, "the jail decides which program starts, and does not see its arguments")
            .help("write one program's name in each item of the list"))
    } else if text != "[" && text.contains(['*', '?', '[', '{']) {
        Err(glob())
    } else {
        Ok(ProgramSpec::Name(text.to_owned()))
    }
}

/// The name of an environment variable, which `rule` holds.
pub fn variable_name(name: &str, rule: &str) -> Result<String> {
    if name.contains(['*', '?', '[']) {
        return Err(refusal(rule, "the environment is filtered by exact name, not by pattern")
            .help("list each variable"));
    }
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name {
        return Err(Error::new(format!("`{rule}` does not name an environment variable"))
            .help("write the name alone, with no `$` and no value"));
    }
    Ok(name.to_owned())
}

pub fn tool(text: &str) -> Result<String> {
    if !text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | '*')) {
        return Err(refusal(text, "a tool is allowed by its name, whatever its arguments")
            .help("write one tool's name in each item of the list, with `*` for any text"));
    }
    Ok(text.to_owned())
}

pub fn skill_name(text: &str) -> Result<String> {
    if text.contains('/') || matches!(text, "." | "..") {
        return Err(Error::new(format!("`{text}` is a path, and `uses` takes names"))
            .help("write the name of an installed skill"));
    }
    Ok(text.to_owned())
}

/// A `why` on one line. Any reason is accepted, however short, but a placeholder is not.
pub fn reason(class: &str, why: &str) -> Result<String> {
    let why = why.split_whitespace().collect::<Vec<_>>().join(" ");
    if why.len() > MAX_RULE_BYTES {
        return Err(Error::new(format!("a `why` is longer than {MAX_RULE_BYTES} bytes")));
    }
    let own_words = why.to_lowercase().replace(class, "");
    let letters: String = own_words.chars().filter(|c| c.is_alphanumeric()).collect();
    let first_word = own_words.split(|c: char| !c.is_alphanumeric()).next();
    // No letter at all, or `xxx`.
    let is_filler = letters.is_ascii() && letters.as_bytes().windows(2).all(|two| two[0] == two[1]);
    if is_filler
        || matches!(&*letters, "needed" | "required" | "reason" | "why" | "na" | "none")
        || matches!(first_word, Some("todo" | "tbd" | "fixme" | "placeholder" | "lorem"))
        || (why.starts_with('<') && why.ends_with('>'))
    {
        return Err(Error::new(format!("the declaration of `{class}` gives no real reason")).help(
            "say in `why`, in a short sentence, what the skill does there: the user reads it",
        ));
    }
    Ok(why)
}
