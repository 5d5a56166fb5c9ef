//! Notices a request that has both a `Content-Length` and a `Transfer-Encoding`.
//!
//! hyper drops the length from such a request, so only the raw bytes show the pair.

const LENGTH: &[u8] = b"content-length:";
const ENCODING: &[u8] = b"transfer-encoding:";

/// Looks for both headers in one run of lines that no blank line breaks.
#[derive(Default)]
pub struct FramingWatch {
    line_start: Vec<u8>,
    length: bool,
    encoding: bool,
}

impl FramingWatch {
    /// Takes the client's next bytes, and says whether they complete the pair.
    pub fn sees_both(&mut self, bytes: &[u8]) -> bool {
        let (mut from, mut both) = (0, false);
        for end in memchr::memchr_iter(b'\n', bytes) {
            self.keep(&bytes[from..end]);
            let blank = matches!(&self.line_start[..], b"" | b"\r");
            self.line_start.make_ascii_lowercase();
            self.length = !blank && (self.length || self.line_start.starts_with(LENGTH));
            self.encoding = !blank && (self.encoding || self.line_start.starts_with(ENCODING));
            both |= self.length && self.encoding;
            self.line_start.clear();
            from = end + 1;
        }
        self.keep(&bytes[from..]);
        both
    }

    fn keep(&mut self, part: &[u8]) {
        let room = ENCODING.len() - self.line_start.len();
        self.line_start.extend_from_slice(&part[..part.len().min(room)]);
    }
}
