//! Shows how texts have changed. Neither a name nor a line can forge terminal output.

use std::time::{Duration, Instant};

use similar::{ChangeTag, TextDiff};

use crate::text::{Style, clip, count, escape, is_ignorable};

/// A longer line goes on in the next row, behind its sign, before a terminal of 80 columns wraps it.
const WIDTH: usize = 70;
const CONTEXT: usize = 2;
/// After this the diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

/// One file. A side is its text, which is empty if there is no such file, or why it is not known.
pub struct Change {
    pub name: String,
    pub old: Result<String, &'static str>,
    pub new: Result<String, &'static str>,
}

/// About `most` indented rows. While others follow, a file gets at most half of the rows that are
/// left, so that none can crowd the next out.
pub fn render(
    mut changes: impl ExactSizeIterator<Item = Change>,
    most: usize,
    style: Style,
) -> String {
    let (mut rows, deadline) = (Vec::new(), Instant::now() + PATIENCE);
    while rows.len() < most
        && let Some(Change { name, old, new }) = changes.next()
    {
        rows.push(style.bold(&format!("file {}", clip(&name, WIDTH))));
        let mut lines = match (old, new) {
            (Ok(old), Ok(new)) => hunks(&old, &new, deadline, style),
            (Err(why), Ok(new)) => {
                [vec![format!("  shown whole: {why}")], hunks("", &new, deadline, style)].concat()
            }
            (_, Err(why)) => vec![format!("  not shown: {why}")],
        };
        let room = (most - rows.len()).div_ceil(if changes.len() == 0 { 1 } else { 2 });
        let cut = lines.split_off(room.min(lines.len())).len();
        rows.extend(lines);
        rows.extend(
            (cut > 0).then(|| style.red(&format!("  not shown: {} more", count(cut, "line")))),
        );
    }
    if changes.len() > 0 {
        rows.push(style.red(&format!("not shown: {} more", count(changes.len(), "file"))));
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
                ChangeTag::Equal => rows.push(format!("   {}", pieces(line)[0])),
                ChangeTag::Delete => rows.extend(signed('-').map(|row| style.red(&row))),
                ChangeTag::Insert => rows.extend(signed('+').map(|row| style.green(&row))),
            }
        }
    }
    rows
}

/// A changed line is never cut, or its end could hide the change. `>` marks where it goes on.
fn pieces(line: &str) -> Vec<String> {
    let (mut pieces, mut columns) = (vec![" ".to_owned()], 0);
    let visible = |c: char| if is_ignorable(c) { c.escape_unicode().to_string() } else { c.into() };
    for c in escape(line).chars().map(visible).collect::<String>().chars() {
        // No character takes more than two columns.
        let width = if c < '\u{1100}' { 1 } else { 2 };
        if columns + width > WIDTH {
            pieces.push(">".to_owned());
            columns = 0;
        }
        columns += width;
        pieces.last_mut().into_iter().for_each(|piece| piece.push(c));
    }
    pieces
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
        let text = shown("a\nApprove?", "same\nold\n", "same\n\x1b[2Jnew\rfile b\n", 11);
        let rows = [
            "  file a\\nApprove?",
            "    @ line 1",
            "      same",
            "    - old",
            "    + \\u{1b}[2Jnew\\r",
            "    + file b",
        ];
        assert_eq!(text.lines().take(6).collect::<Vec<_>>(), rows);
        let wide = shown("a", "", &format!("{}\u{fe0f}", "文".repeat(40)), 99);
        assert!(wide.contains(&format!("+>{}\\u{{fe0f}}\n", "文".repeat(5))), "{wide}");
    }

    #[test]
    fn the_end_of_a_long_line_is_shown_and_what_is_left_out_is_counted() {
        assert!(shown("a", "", &(" ".repeat(5 * WIDTH) + "end"), 99).contains("\n    +>end\n"));
        let text = shown("a", "", &"line\n".repeat(1000), 10);
        let rows: Vec<_> = text.lines().collect();
        assert_eq!(rows[6..8], ["    not shown: 996 lines more", "  file a"]);
    }
}
