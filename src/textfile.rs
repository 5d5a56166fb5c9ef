//! Reads a text file that a person saved, or that a stranger planted.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use rustix::fs::{Mode, OFlags};

use crate::error::{Error, OrCannot, Result, Source};

/// Whether anything has this name, a broken link too. Doubt counts as yes, so that a file which
/// cannot be read is an error and is never passed over.
pub fn is_present(path: &Path) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    !path.symlink_metadata().is_err_and(|cause| matches!(cause.kind(), NotFound | NotADirectory))
}

/// Reads a regular file of at most `most` bytes. It never waits on a FIFO or a device.
pub fn read(path: &Path, most: usize) -> Result<Arc<Source>> {
    let name = path.display().to_string();
    let bytes = read_bytes(path, most).or_cannot(format_args!("read {name}"))?;
    let text = decode(&bytes);
    if text.chars().take(2).any(|c| c == '\0') {
        return Err(Error::new(format!("{name} is not text in a known encoding"))
            .help("save it as UTF-8, or as UTF-16 with a byte order mark"));
    }
    Ok(Arc::new(Source { name, text }))
}

pub fn read_bytes(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    // Looked at before it is opened, since merely opening a device can have effects.
    let found = path.metadata()?;
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = open(path)?;
    let mut bytes = Vec::with_capacity(found.len().min(most as u64) as usize + 1);
    file.take(most as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > most {
        return Err(io::Error::other(format!("it is larger than {} KiB", most >> 10)));
    }
    Ok(bytes)
}

/// Opens for reading, and neither waits on a FIFO nor takes on a terminal.
pub fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// The kind of UTF-16 that a byte order mark announces, if any.
pub fn utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(bytes).map(|(encoding, _)| encoding).filter(|encoding| *encoding != UTF_8)
}

/// UTF-16 if a byte order mark says so, else UTF-8, with `\n` ending each line. Other bytes become
/// U+FFFD, which does no harm in prose and is refused in a rule.
pub fn decode(bytes: &[u8]) -> String {
    let (text, ..) = UTF_8.decode(bytes);
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(bytes: &[u8]) -> Result<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(file.path(), 1024).map(|source| source.text.clone())
    }

    #[test]
    fn every_encoding_and_line_ending_gives_the_same_text() {
        let clean = "a: é\nb: 🦀\n";
        for ending in ["\n", "\r\n", "\r"] {
            let plain = clean.replace('\n', ending);
            let marked = format!("\u{feff}{plain}");
            let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [plain.as_bytes(), marked.as_bytes(), &little, &big] {
                assert_eq!(saved(bytes).unwrap(), clean);
            }
        }
        assert_eq!(saved(b"caf\xe9\n").unwrap(), "caf\u{fffd}\n");
    }

    #[test]
    fn what_is_not_a_small_text_file_is_refused() {
        for bytes in [&b"a\0:\0"[..], b"\0a\0:", b"\xff\xfe\0\0a\0\0\0"] {
            assert!(saved(bytes).unwrap_err().message.contains("known encoding"));
        }
        assert!(saved(&[b'a'; 1024]).is_ok());
        assert!(saved(&[b'a'; 1025]).unwrap_err().message.contains("larger than 1 KiB"));
        for path in ["/dev/zero", "/"] {
            assert!(read(Path::new(path), 1024).unwrap_err().message.contains("regular file"));
        }
    }
}
