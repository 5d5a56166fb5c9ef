//! A file as it is on disk: whether it is text, and where a decoded offset lies in it.

use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::rules::PROFILE;
use crate::authoring::pattern;
use crate::textfile::utf16;

/// Shorter runs of letters in a binary file are chance.
const MIN_STRING: usize = 16;

/// How each of the profile's formats starts.
static STARTS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let starts = PROFILE.formats.iter().map(|it| format!(r"(?s-i)\A(?:{})", it.start));
    starts.map(|start| pattern::compile(&start)).collect()
});

/// The id of the sign for a file that is not text. A format counts only if both its start and its
/// ending fit.
pub fn binary(file: &str, bytes: &[u8]) -> Option<&'static str> {
    // A shell reads past a false byte order mark, so narrow text after one is not UTF-16.
    let is_narrow = || {
        bytes.split(|it| !is_readable(it)).any(|run| run.len() >= MIN_STRING && run.contains(&b' '))
    };
    let is_wide_text = || !bytes.as_chunks().0.contains(&[0, 0]) && !is_narrow();
    // A few stray bytes are an old encoding, and many are not text.
    let strays = || bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum::<usize>();
    let is_text = match utf16(bytes) {
        Some(_) => is_wide_text(),
        None => !bytes.contains(&0) && strays() <= 8 + bytes.len() / 5,
    };
    if is_text {
        return None;
    }
    let ending = file.rsplit('.').next().unwrap_or_default().to_lowercase();
    let mut formats = PROFILE.formats.iter().zip(&*STARTS);
    let format = formats.find(|(it, start)| it.endings.contains(&ending) && start.is_match(bytes));
    let unknown = if file.starts_with(".git/") { "packed" } else { "binary" };
    Some(format.map_or(unknown, |(it, _)| &it.sign))
}

fn is_readable(byte: &u8) -> bool {
    byte.is_ascii_graphic() || b" \t\n".contains(byte)
}

/// The readable runs of a binary file, each at its own offset, with dots for all else.
pub fn strings(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for run in bytes.chunk_by(|a, b| is_readable(a) == is_readable(b)) {
        let keeps = run.len() >= MIN_STRING && is_readable(&run[0]);
        text.extend(run.iter().map(|it| if keeps || *it == b'\n' { char::from(*it) } else { '.' }));
    }
    text
}

/// Undoes [`crate::textfile::decode`]: pairs of a decoded offset and the one on disk. From each
/// pair to the next, a byte is a byte.
pub struct Offsets(Vec<(u32, u32)>);

impl Offsets {
    pub fn of(bytes: &[u8]) -> Self {
        let (mut pairs, mut decoded, mut on_disk, mut before) = (vec![(0, 0)], 0, 0, '\0');
        let mut take = |c: char, size: usize| {
            let is_dropped = c == '\u{feff}' && decoded == 0 || c == '\n' && before == '\r';
            let length = if is_dropped { 0 } else { c.len_utf8() };
            (decoded, on_disk, before) = (decoded + length as u32, on_disk + size as u32, c);
            if length != size {
                pairs.push((decoded, on_disk));
            }
        };
        if let Some(encoding) = utf16(bytes) {
            // A file that is cut short ends in a U+FFFD that stands for less than a whole unit.
            let mut left = bytes.len();
            for c in encoding.decode_without_bom_handling(bytes).0.chars() {
                let size = left.min(2 * c.len_utf16());
                take(c, size);
                left -= size;
            }
        } else {
            for chunk in bytes.utf8_chunks() {
                chunk.valid().chars().for_each(|c| take(c, c.len_utf8()));
                if !chunk.invalid().is_empty() {
                    take(char::REPLACEMENT_CHARACTER, chunk.invalid().len());
                }
            }
        }
        Self(pairs)
    }

    pub fn on_disk(&self, offset: usize) -> usize {
        let (decoded, on_disk) = self.0[self.0.partition_point(|it| it.0 as usize <= offset) - 1];
        on_disk as usize + offset - decoded as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::textfile::decode;

    #[test]
    fn each_decoded_offset_leads_to_the_same_place_on_disk() {
        let parts: [&[u8]; 8] = [
            b"a",
            b"\n",
            b"\r\n",
            b"\r",
            b"\xe9",
            "é".as_bytes(),
            "🦀".as_bytes(),
            b"\xef\xbb\xbf",
        ];
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..300 {
            let narrow: Vec<u8> = (0..12).flat_map(|_| parts[random.usize(..8)]).copied().collect();
            let marked = format!("\u{feff}{}", String::from_utf8_lossy(&narrow));
            let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [narrow, [&wide[..], b"a"].concat(), wide] {
                let (text, offsets) = (decode(&bytes), Offsets::of(&bytes));
                for (at, _) in text.char_indices() {
                    assert_eq!(decode(&bytes[..offsets.on_disk(at)]), text[..at], "{bytes:?}");
                }
                assert_eq!(offsets.on_disk(text.len()), bytes.len());
            }
        }
    }
}
