//! Shows how texts have changed. Neither a name nor a line can forge terminal output.

use std::time::{Duration, Instant};

use similar::{ChangeTag, TextDiff};

use crate::text::{Style, clip, count, escape};

/// A longer line goes on in the next row, behind its sign.
const WIDTH: usize = 100;
const CONTEXT: usize = 2;
/// After this the diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

/// One file. A side is its text, which is empty if there is no such file, or why it is not known.
pub struct Change {
    pub name: String,
    pub old: Result<String, &'static str>,
    pub new: Result<String, &'static str>,
}

/// At most `most` indented rows, and then one that says what was left out.
pub fn render(
    mut changes: impl ExactSizeIterator<Item = Change>,
    most: usize,
    style: Style,
) -> String {
    let (mut rows, deadline) = (Vec::new(), Instant::now() + PATIENCE);
    while let Some(Change { name, old, new }) = changes.next() {
        rows.push(style.bold(&format!("file {}", clip(&name, WIDTH))));
        match (old, new) {
            (Ok(old), Ok(new)) => rows.extend(hunks(&old, &new, deadline, style)),
            (_, Err(why)) | (Err(why), _) => rows.push(format!("  not shown: {why}")),
        }
        if rows.len() > most {
            let (lines, files) = (count(rows.len() - most, "line"), count(changes.len(), "file"));
            rows.truncate(most);
            rows.push(style.red(&format!("not shown: {lines} more, and {files} more")));
            break;
        }
    }
    rows.iter().map(|row| format!("  {row}\n")).collect()
}

fn hunks(old: &str, new: &str, deadline: Instant, style: Style) -> Vec<String> {
    let (diff, mut rows) = (TextDiff::configure().deadline(deadline).diff_lines(old, new), vec![]);
    for hunk in diff.grouped_ops(CONTEXT) {
        rows.extend(hunk.first().map(|op| format!("  @ line {}", op.new_range().start + 1)));
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let line = change.value().strip_suffix('\n').unwrap_or(change.value());
            let signed = |sign| pieces(line).into_iter().map(move |it| format!("  {sign}{it}"));
            match change.tag() {
                ChangeTag::Equal => rows.push(format!("    {}", clip(line, WIDTH))),
                ChangeTag::Delete => rows.extend(signed('-').map(|row| style.red(&row))),
                ChangeTag::Insert => rows.extend(signed('+').map(|row| style.green(&row))),
            }
        }
    }
    rows
}

/// A changed line is never cut, or its end could hide the change. `>` marks where it goes on.
fn pieces(line: &str) -> Vec<String> {
    let chars: Vec<char> = escape(line).chars().collect();
    let (first, rest) = chars.split_at(chars.len().min(WIDTH));
    let piece = |mark: char, chars: &[char]| [mark].iter().chain(chars).collect();
    [piece(' ', first)].into_iter().chain(rest.chunks(WIDTH).map(|it| piece('>', it))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(name: &str, old: &str, new: &str, most: usize) -> String {
        let change = || Change { name: name.into(), old: Ok(old.into()), new: Ok(new.into()) };
        render([change(), change()].into_iter(), most, Style::default())
    }

    #[test]
    fn neither_a_name_nor_a_line_starts_a_row_of_its_own() {
        let text = shown("a\nApprove?", "same\nold\n", "same\n\x1b[2Jnew\rfile b\n", 6);
        let rows = [
            "  file a\\nApprove?",
            "    @ line 1",
            "      same",
            "    - old",
            "    + \\u{1b}[2Jnew\\r",
            "    + file b",
            "  not shown: 6 lines more, and 0 files more",
        ];
        assert_eq!(text.lines().collect::<Vec<_>>(), rows);
    }

    #[test]
    fn the_end_of_a_long_line_is_shown_and_what_is_left_out_is_counted() {
        assert!(shown("a", "", &(" ".repeat(5 * WIDTH) + "end"), 99).contains("\n    +>end\n"));
        let text = shown("a", "", &"line\n".repeat(1000), 10);
        assert_eq!(text.lines().nth(10), Some("  not shown: 992 lines more, and 1 file more"));
    }
}
