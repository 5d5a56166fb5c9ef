//! A registry's address, without the login that may stand in it.

use std::fmt::{self, Display};

use crate::policy::net::Host;
use crate::policy::url::{self, basic_login};

#[derive(Clone, Debug, PartialEq)]
pub struct Url {
    pub tls: bool,
    /// The host and perhaps the port, as the user spells them.
    pub authority: String,
    pub path: String,
    pub host: Host,
    pub port: u16,
}

impl Url {
    /// None for anything but HTTP, and for text that could not go into a tool's settings as it is.
    pub fn parse(text: &str) -> Option<Self> {
        let text = without_logins(text);
        let url = url::Url::parse(&text).ok()?;
        let (tls, port) = (url.is_https(), url.http_port()?);
        // The tools' settings get the address as the user wrote it, so no `/` is added.
        let is_bare = url.path == "/" && !text.ends_with('/') && url.suffix.is_empty();
        let path = if is_bare { String::new() } else { url.path + &url.suffix };
        let is_plain = path.chars().all(|c| c.is_ascii_graphic() && !"\"'\\$,|;#".contains(c));
        is_plain.then_some(Self { tls, authority: url.authority, path, host: url.host, port })
    }

    /// As a rule names it.
    pub fn place(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    pub fn with_login(&self, login: &str) -> String {
        self.to_string().replacen("://", &format!("://{login}@"), 1)
    }

    /// The `user:password` that an address in `text` has for this host.
    pub fn login_in(&self, text: &str) -> Option<String> {
        let mut logins = text.split("://").skip(1).filter_map(split_login);
        let is_own = |rest| authority(rest).split([',', '|', '\'']).next() == Some(&self.authority);
        let (login, _) = logins.find(|(_, rest)| is_own(rest))?;
        Some(String::from_utf8_lossy(&basic_login(login)).into_owned())
    }
}

impl Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http{}://{}{}", if self.tls { "s" } else { "" }, self.authority, self.path)
    }
}

/// `text` may be a whole file of settings, in any syntax, so it is searched and not parsed.
pub fn without_logins(text: &str) -> String {
    let bare = |(at, part)| split_login(part).filter(|_| at > 0).map_or(part, |(_, rest)| rest);
    text.split("://").enumerate().map(bare).collect::<Vec<_>>().join("://")
}

/// The start of what follows a `://`.
fn authority(text: &str) -> &str {
    text.split(|c: char| c.is_whitespace() || "/\"".contains(c)).next().unwrap_or_default()
}

fn split_login(text: &str) -> Option<(&str, &str)> {
    authority(text).rfind('@').map(|at| (&text[..at], &text[at + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_no_part_of_an_address_and_is_found_only_for_its_own_host() {
        let text = "a = https://me:p%40ss@w@one.test:8443/@x/\nb = \"http://token@two.test\"";
        assert_eq!(without_logins(text), "a = https://one.test:8443/@x/\nb = \"http://two.test\"");
        let login = |url| Url::parse(url).unwrap().login_in(text);
        assert_eq!(login("https://other@one.test:8443/y").unwrap(), "me:p@ss@w");
        assert_eq!(login("http://two.test/").unwrap(), "token:");
        assert_eq!(login("https://one.test/"), None);
        let listed = Url::parse("https://a.test").unwrap().login_in("https://b:c@a.test,direct");
        assert_eq!(listed.unwrap(), "b:c");
    }

    #[test]
    fn only_a_plain_web_address_is_a_registry() {
        assert_eq!(Url::parse("https://A.test/simple").unwrap().place(), "a.test:443");
        for text in ["https://A.test", "https://a.test/", "http://a.test:8/b/?c=d"] {
            assert_eq!(Url::parse(text).unwrap().to_string(), text);
        }
        for text in ["direct", "file:///x", "https://*.test/", "https://", "http://a.test/\"\nx"] {
            assert_eq!(Url::parse(text), None, "{text}");
        }
    }
}
