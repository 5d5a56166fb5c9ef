//! The secret by which the proxy knows its own jail, where both are on the host's loopback.

use hyper::header::{self, HeaderMap};
use sha2::{Digest, Sha256};

use super::headers::basic_login;

/// It has no `Debug` and no `Display`, so that it slips into no message.
pub struct Token(String);

impl Token {
    #[cfg_attr(target_os = "linux", allow(dead_code))]
    pub fn new() -> std::io::Result<Self> {
        let mut bytes = [0; 16];
        crate::sys::random::fill(&mut bytes)?;
        Ok(Self(format!("skilljail:{:032x}", u128::from_le_bytes(bytes))))
    }

    /// The user and password, as a URL has them.
    pub fn login(&self) -> &str {
        &self.0
    }

    pub(super) fn admits(&self, headers: &HeaderMap) -> bool {
        let sent = headers.get(header::PROXY_AUTHORIZATION).and_then(basic_login);
        // Comparing hashes takes a time that says nothing of the token.
        sent.is_some_and(|(_, sent)| Sha256::digest(sent) == Sha256::digest(&self.0))
    }
}
