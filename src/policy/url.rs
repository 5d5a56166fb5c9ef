//! A URL in its parts. `http::Uri` splits it and changes nothing, so a path is judged as written.

use hyper::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::net::Host;
use crate::error::{Error, Result};

#[derive(Debug)]
pub struct Url {
    /// In lower case.
    pub scheme: String,
    /// What stands before an `@`, still percent-encoded.
    pub login: Option<String>,
    /// The host and perhaps the port, as written.
    pub authority: String,
    pub host: Host,
    pub port: Option<u16>,
    /// `/` if none is written.
    pub path: String,
    /// The query and the fragment, with their `?` and `#`. They may hold any character.
    pub suffix: String,
}

impl Url {
    /// Refuses what clients read in differing ways. An error quotes no login, path or query.
    pub fn parse(text: &str) -> Result<Self> {
        let (text, suffix) = text.split_at(text.find(['?', '#']).unwrap_or(text.len()));
        let uri = text.parse::<Uri>().ok().filter(|_| !text.contains(is_ambiguous));
        let parts =
            uri.as_ref().and_then(|it| Some((it.scheme_str()?, it.authority()?, it.path())));
        let (scheme, authority, path) = parts.ok_or_else(|| Error::new("it is not a valid URL"))?;
        let (login, authority) = match authority.as_str().rsplit_once('@') {
            Some((login, rest)) => (Some(login.to_owned()), rest),
            None => (None, authority.as_str()),
        };
        let (host, port) = Host::parse_with_port(authority)?;
        let (scheme, authority) = (scheme.to_ascii_lowercase(), authority.to_owned());
        Ok(Self { scheme, login, authority, host, port, path: path.into(), suffix: suffix.into() })
    }

    /// Reads a variable such as `HTTP_PROXY`, where people leave out the scheme and write a login
    /// such as `DOMAIN\user:p#ss` without escapes.
    pub fn of_proxy(value: &str) -> Option<Self> {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b':').remove(b'%');
        let value = value.trim();
        let (scheme, rest) = value.split_once("://").unwrap_or(("http", value));
        let (login, rest) = rest.split_at(rest.rfind('@').unwrap_or(0));
        Self::parse(&format!("{scheme}://{}{rest}", utf8_percent_encode(login, ESCAPED))).ok()
    }

    pub fn is_https(&self) -> bool {
        self.scheme == "https"
    }

    /// The port that a client would dial. None unless the scheme is `http` or `https`.
    pub fn http_port(&self) -> Option<u16> {
        match self.scheme.as_str() {
            "http" => self.port.or(Some(80)),
            "https" => self.port.or(Some(443)),
            _ => None,
        }
    }
}

/// Browsers take a backslash for a slash and drop tabs and line breaks, and other clients do not.
pub fn is_ambiguous(c: char) -> bool {
    c == '\\' || c.is_whitespace() || c.is_control()
}

/// A URL's login as Basic authentication sends it: decoded, and with a colon.
pub fn basic_login(login: &str) -> Vec<u8> {
    percent_decode_str(login).chain((!login.contains(':')).then_some(b':')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_split_and_its_path_stays_as_written() {
        let url = Url::parse("HTTPS://me:a@b@API.test.:8443/v1/../%2e/é?q=a b#@c").unwrap();
        assert_eq!((url.login.as_deref(), url.http_port()), (Some("me:a@b"), Some(8443)));
        assert_eq!([&url.host.to_string(), &url.authority], ["api.test", "API.test.:8443"]);
        assert_eq!([url.path, url.suffix], ["/v1/../%2e/é", "?q=a b#@c"]);
        let url = Url::parse("http://[::1]#@a.test/b").unwrap();
        assert_eq!((url.http_port(), &*url.authority, &*url.path), (Some(80), "[::1]", "/"));
        assert_eq!(Url::parse("ftp://a.test:80").unwrap().http_port(), None);
    }

    #[test]
    fn what_clients_read_in_differing_ways_is_refused() {
        for text in [
            "a.test",
            "a.test:443",
            "//a.test/",
            "https:a.test",
            "https:/a.test",
            "https:///a.test",
            " https://a.test",
            "https://a.test\\@b.test/",
            "https://a.test/b\\..\\c",
            "https://a.test/.\t./c",
            "https://a.test/b\u{a0}",
            "https://%61.test/",
            "https://ａ.test/",
            "https://a.test:/",
            "https://a.test:+1/",
            "https://a.test:65536/",
            "https://[::1]a.test/",
        ] {
            assert!(Url::parse(text).is_err(), "{text}");
        }
    }
}
