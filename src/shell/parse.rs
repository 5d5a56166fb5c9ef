//! Hands the shell parser only what it can take, and saves what it can of a text that fails.

use std::ops::Range;

use rable::{Node, RableError};

/// The parser recurses, at worst once for each byte. [`STACK`] has room for that.
const MAX_BYTES: usize = 64 << 10;
pub const STACK: usize = 256 << 20;
/// The parser's time grows with the square of the depth of substitutions.
const MAX_NESTING: usize = 8;
/// It scans ahead from each `(` and `{`, and spends the most stack on them.
const MAX_BRACKETS: usize = 2000;
const MAX_OPEN_BRACKETS: usize = 64;
/// It reads what follows a backtick twice if that fails, so its time doubles with each that nests.
const MAX_FREE_BACKTICKS: usize = 6;
/// How many times over a text may be read in search of the ends of its statements.
const EFFORT: usize = 8;
/// Stands for each byte of a `<placeholder>`, so that offsets stay as they are.
pub const BLANK: char = '\x1a';

/// What makes a statement of a line of a compound command, put before it and after it.
const MENDS: [(&str, &str); 6] = [
    ("", "\n:\nfi"),
    ("", "\n:\ndone"),
    ("", "\n:\n}"),
    ("if :; then :; ", "\n:\nfi"),
    ("case x in ", "\nesac"),
    ("while :; do :; ", ""),
];

pub fn whole(text: &str) -> Option<Vec<Node>> {
    attempt(text).ok()
}

/// The error says whether more text could mend it.
fn attempt(text: &str) -> Result<Vec<Node>, bool> {
    if text.len() > MAX_BYTES || has_too_many_brackets(text) || nests_too_deep(text) {
        return Err(false);
    }
    rable::parse(&with_flat_backticks(text), true).map_err(|error| {
        matches!(error, RableError::MatchedPair { .. })
            || error.pos() >= text.trim_end().chars().count()
    })
}

/// The whole text at once, or else statement by statement. `take` gets a span, its nodes unless it
/// is no shell, and whether the nodes' own spans count from its start.
pub fn statements(text: &str, mut take: impl FnMut(Range<usize>, Option<Vec<Node>>, bool)) {
    if let Some(nodes) = whole(text) {
        return take(0..text.len(), Some(nodes), true);
    }
    let (mut start, mut effort) = (0, EFFORT * text.len() + 4096);
    while start < text.len() {
        let first = line_end(text, start, &mut effort);
        let (mut end, mut parsed) = (first, attempt(&text[start..first]));
        while matches!(parsed, Err(true)) && end < text.len() && effort > end - start {
            end = next_possible_end(text, end, &mut effort);
            effort = effort.saturating_sub(end - start);
            parsed = attempt(&text[start..end]);
        }
        let exact = parsed.is_ok();
        let span = start..if exact { end } else { first };
        let line = text[start..first].trim();
        let mend = |(before, after): &(&str, &str)| whole(&format!("{before}{line}{after}"));
        let nodes = parsed.ok().or_else(|| MENDS.iter().find_map(mend));
        start = span.end;
        take(span, nodes, exact);
    }
}

/// The end of a line, with those that continue it and its here-document.
fn line_end(text: &str, start: usize, effort: &mut usize) -> usize {
    let mut end = start;
    for line in text[start..].split_inclusive('\n') {
        end += line.len();
        if !line.trim_end().ends_with(['\\', '|']) && !line.trim_end().ends_with("&&") {
            break;
        }
    }
    let Some((_, after)) = text[start..end].split_once("<<") else { return end };
    let after = after.trim_start_matches(['-', ' ', '\'', '"', '\\']);
    let mark = after.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let mut body = end;
    for line in text[end..].split_inclusive('\n').take_while(|_| !mark.is_empty()) {
        let Some(left) = effort.checked_sub(line.len()) else { break };
        (body, *effort) = (body + line.len(), left);
        if line.trim() == mark {
            return body;
        }
    }
    end
}

fn next_possible_end(text: &str, mut end: usize, effort: &mut usize) -> usize {
    while end < text.len() {
        let start = end;
        end = line_end(text, start, effort);
        let line = text[start..end].trim();
        let closes = ["fi", "done", "esac", "}", ")"].iter().any(|word| line.starts_with(word));
        let is_odd = |quote| line.matches(quote).count() % 2 == 1;
        if closes || line.ends_with(')') || is_odd('"') || is_odd('\'') {
            break;
        }
    }
    end
}

/// Of many backticks, keeps only the pairs between which nothing can open, and masks the rest.
fn with_flat_backticks(text: &str) -> String {
    if text.matches('`').count() <= MAX_FREE_BACKTICKS {
        return text.to_owned();
    }
    let is_flat = |body: &str| !body.contains(['"', '\'', '\\', '(', '{', '[', '<', '#', '\n']);
    let (mut out, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('`') {
        out += before;
        match after.split_once('`').filter(|(body, _)| is_flat(body) && !out.ends_with('\\')) {
            Some((body, after)) => {
                out.extend(["`", body, "`"]);
                rest = after;
            }
            None => {
                out.push(BLANK);
                rest = after;
            }
        }
    }
    out + rest
}

fn has_too_many_brackets(text: &str) -> bool {
    let (mut all, mut open) = (0, 0_usize);
    text.bytes().any(|byte| {
        match byte {
            b'(' | b'{' => (all, open) = (all + 1, open + 1),
            b')' | b'}' => open = open.saturating_sub(1),
            _ => {}
        }
        all > MAX_BRACKETS || open > MAX_OPEN_BRACKETS
    })
}

/// Errs on the deep side: a substitution stays open for good if its end takes a parser to find.
fn nests_too_deep(text: &str) -> bool {
    #[derive(Default)]
    struct Open {
        quote: Option<u8>,
        brackets: usize,
        unsure: bool,
    }
    let (bytes, mut open, mut escaped) = (text.as_bytes(), Vec::<Open>::new(), false);
    for (at, &byte) in bytes.iter().enumerate() {
        let before = if at > 0 { bytes[at - 1] } else { b' ' };
        let is_escaped = std::mem::take(&mut escaped);
        let opens = byte == b'(' && matches!(before, b'$' | b'<' | b'>');
        let mut closes = false;
        if let Some(top) = open.last_mut() {
            match (top.quote, byte) {
                (Some(b'\''), _) if opens => top.unsure = true,
                _ if is_escaped || opens => {}
                (Some(quote), _) if byte == quote => top.quote = None,
                (Some(b'\''), _) => {}
                (_, b'\\') => escaped = true,
                (_, b'`') => top.unsure = true,
                (_, b'{') if before == b'$' => {
                    let inner = bytes[at..].iter().skip(1).find(|it| b"{}'\"()".contains(it));
                    top.unsure |= inner != Some(&b'}');
                }
                (Some(_), _) => {}
                (None, b'\'' | b'"') => {
                    top.unsure |= before == b'$';
                    top.quote = Some(byte);
                }
                (None, b'(' | b'[') => top.brackets += 1,
                (None, b')' | b']') if top.brackets > 0 => top.brackets -= 1,
                (None, b')') => closes = !top.unsure,
                (None, b'#') => top.unsure |= !before.is_ascii_alphanumeric() && before != b'{',
                (None, _) => {
                    let rest = &bytes[at..];
                    let is_document =
                        rest.starts_with(b"<<") && !rest.starts_with(b"<<<") && before != b'<';
                    top.unsure |= rest.starts_with(b"case") || is_document;
                }
            }
        }
        if closes {
            open.pop();
        } else if opens {
            open.push(Open::default());
        }
        if open.len() > MAX_NESTING {
            return true;
        }
    }
    false
}

/// A fence as a shell could read it, at the same offsets: placeholders are masked, and if it has
/// prompts, they and the output are blanked.
pub fn without_decoration(fence: &str, is_program: impl Fn(&str) -> bool) -> String {
    let prompt = |line: &str| ["$ ", "% ", "❯ "].into_iter().find(|it| line.starts_with(it));
    let has_prompts = fence.lines().any(|line| prompt(line.trim_start()).is_some());
    let (mut out, mut goes_on) = (String::with_capacity(fence.len()), false);
    for line in fence.split_inclusive('\n') {
        let code = line.trim_start();
        let blank = match prompt(code) {
            Some(prompt) => line.len() - code.len() + prompt.len(),
            None if has_prompts && !goes_on => line.trim_end_matches('\n').len(),
            None => 0,
        };
        out.extend(std::iter::repeat_n(' ', blank));
        goes_on = line[blank..].trim_end().ends_with(['\\', '|', '&']);
        mask_placeholders(&mask_choices(&line[blank..], &is_program), &mut out);
    }
    out
}

/// `--format json|csv` is no pipeline.
fn mask_choices(line: &str, is_program: &impl Fn(&str) -> bool) -> String {
    let (mut parts, has_flag) = (line.split('|'), line.contains(" -"));
    let mut out = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let word = part.split([' ', '\n', ')']).next().unwrap_or_default();
        let is_choice = out.ends_with(char::is_alphanumeric)
            && word.starts_with(char::is_alphanumeric)
            && !is_program(word)
            && has_flag;
        out.push(if is_choice { BLANK } else { '|' });
        out += part;
    }
    out
}

fn mask_placeholders(mut line: &str, out: &mut String) {
    while let Some((before, rest)) = line.split_once('<') {
        out.push_str(before);
        let name = rest.find(['<', '>']).filter(|end| rest[*end..].starts_with('>'));
        let name = name.map(|end| &rest[..end]).filter(|name| {
            name.starts_with(char::is_alphanumeric)
                && !name.ends_with([' ', '&'])
                && !name.ends_with(" 2")
                && !out.ends_with('<')
        });
        match name {
            Some(name) => out.extend(std::iter::repeat_n(BLANK, name.len() + 2)),
            None => out.push('<'),
        }
        line = &rest[name.map_or(0, |name| name.len() + 1)..];
    }
    out.push_str(line);
}
