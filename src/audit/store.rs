//! The log's folder: numbered files of records, and `head`, which says where the chain ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use miniserde::{Deserialize, Serialize, json};
use rustix::fs::{FlockOperation, flock};

use super::record::{Entry, NO_HASH, VERSION};

/// The head is always this long and written in one call, so a kill cannot tear it.
const HEAD_SIZE: usize = 256;
/// No record is this long.
const MAX_LINE: u64 = 64 * 1024;

/// The last record that is known to be whole. Without it, a log could lose its end unnoticed.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Head {
    pub version: u32,
    pub seq: u64,
    pub hash: String,
    /// The number of the file that is being written, and its size up to that record's end.
    pub file: u64,
    pub size: u64,
    /// How many records could not be written since that one.
    pub lost: Option<u64>,
}

impl Head {
    pub fn start(file: u64) -> Self {
        Self { version: VERSION, seq: 0, hash: NO_HASH.to_owned(), file, size: 0, lost: None }
    }

    pub fn is_followed_by(&self, entry: &Entry) -> bool {
        entry.seq.checked_sub(1) == Some(self.seq) && entry.prev == self.hash
    }
}

/// The head's file, locked against other processes until this is dropped.
pub struct Locked<'a>(&'a File);

impl<'a> Locked<'a> {
    pub fn new(head: &'a File, how: FlockOperation) -> io::Result<Self> {
        rustix::io::retry_on_intr(|| flock(head, how))?;
        Ok(Self(head))
    }

    fn text(&self) -> io::Result<String> {
        let mut bytes = [b' '; HEAD_SIZE];
        let length = self.0.read_at(&mut bytes, 0)?;
        Ok(String::from_utf8_lossy(&bytes[..length]).into_owned())
    }

    /// `None` if there is none yet, or it is damaged.
    pub fn read(&self) -> io::Result<Option<Head>> {
        match json::from_str::<Head>(&self.text()?) {
            Ok(head) if head.version != VERSION => Err(io::Error::other(format!(
                "it has format version {}, and this SkillJail knows version {VERSION}",
                head.version
            ))),
            head => Ok(head.ok()),
        }
    }

    pub fn write(&self, head: &Head) -> io::Result<()> {
        let text = format!("{:1$}\n", json::to_string(head), HEAD_SIZE - 1);
        self.0.write_all_at(text.as_bytes(), 0)
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        let _ = flock(self.0, FlockOperation::Unlock);
    }
}

pub fn head_path(folder: &Path) -> PathBuf {
    folder.join("head")
}

pub fn file_path(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{number:08}.jsonl"))
}

/// The numbers of the files of records, oldest first.
pub fn numbers(folder: &Path) -> io::Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let number = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
        numbers.extend(number.filter(|number| file_path(folder, *number) == path));
    }
    numbers.sort_unstable();
    Ok(numbers)
}

pub fn open_to_write(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options.open(path)
}

/// Each line with its line break. One without is the last, or a piece of one that is too long.
pub fn lines(file: impl Read) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let mut reader = BufReader::new(file);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        match reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line) {
            Ok(0) => None,
            outcome => Some(outcome.map(|_| line)),
        }
    })
}

/// The record on a whole line, and the line as text.
pub fn parse(line: &[u8]) -> Option<(Entry, &str)> {
    let text = str::from_utf8(line.strip_suffix(b"\n")?).ok()?;
    Some((Entry::parse(text)?, text))
}

/// Whether this could be what a writer left when it was killed.
pub fn is_torn(line: &[u8]) -> bool {
    !line.ends_with(b"\n") && (line.len() as u64) < MAX_LINE
}
