//! A file's content: its hash, and the copy that is kept under that name.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::git::Role;
use super::node::{Kind, Node};
use super::trees::{ENTER, Trees, is_missing};
use super::{Journal, git};
use crate::text::hex;

const DRAFT: &str = "draft";

pub fn hash(mut from: impl Read) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), [0; 32 << 10]);
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(hex(&hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

/// Copies up to `size` bytes into a folder of the store, and returns their hash. The file system
/// shares the blocks if it can.
pub fn keep(file: &File, size: u64, folder: &Path) -> io::Result<String> {
    let draft = folder.join(DRAFT);
    let _ = fs::remove_file(&draft);
    let kept = duplicate(file, size, &draft).and_then(hash).and_then(|sha256| {
        // Nothing is replaced, since ext4 would then write the copy out at once.
        match folder.join(&sha256) {
            known if known.exists() => fs::remove_file(&draft),
            new => fs::rename(&draft, new),
        }
        .map(|()| sha256)
    });
    kept.inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn duplicate(file: &File, size: u64, draft: &Path) -> io::Result<File> {
    #[cfg(target_os = "macos")]
    if rustix::fs::fclonefileat(file, rustix::fs::CWD, draft, rustix::fs::CloneFlags::NOOWNERCOPY)
        .is_ok()
    {
        return rustix::fs::chmod(draft, 0o600.into()).map_err(Into::into).and(File::open(draft));
    }
    let mut copy =
        File::options().read(true).write(true).create_new(true).mode(0o600).open(draft)?;
    io::copy(&mut file.take(size), &mut copy)?;
    copy.rewind().map(|()| copy)
}

/// Whether a text is a hash, and so can name nothing but a copy.
pub fn is_hash(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Journal {
    /// What is at a path, with its content's hash.
    pub(super) fn look(&self, trees: &Trees, path: &Path) -> io::Result<Node> {
        let place = match trees.place(path, ENTER) {
            Err(fault) if is_missing(&fault) => return Ok(Node::ABSENT),
            place => place?,
        };
        let mut node = place.node()?;
        if node.kind != Kind::File {
            return Ok(node);
        }
        let Ok(mut file) = place.open() else { return Ok(node) };
        // A jail can make any number of huge files in no time, if they are all holes.
        let is_hollow = node.size > (1 << 20) + file.metadata()?.blocks() * 512 * 64;
        if node.size <= self.limits.size && !is_hollow {
            node.content = Some(hash((&file).take(node.size))?);
            if git::role(path) == Some(Role::Index) {
                node.staged = file.rewind().ok().and_then(|()| self.staged(&file));
            }
        }
        Ok(node)
    }
}
