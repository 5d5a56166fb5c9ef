//! What the head of a request may say, and what is taken out of one before it is passed on.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;

use super::egress::Target;
use crate::policy::net::{Host, Refusal};

/// These speak of one connection, and are not passed on.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// Web frameworks take these in place of the request's method or path.
const OVERRIDING_HEADERS: [&str; 11] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "x-original-method",
    "x-forwarded-method",
    "x-original-url",
    "x-original-uri",
    "x-rewrite-url",
    "x-forwarded-uri",
    "x-forwarded-path",
    "x-forwarded-prefix",
];
/// A server that hosts many sites may route by these.
const HOST_HEADERS: [&str; 6] = [
    "forwarded",
    "x-forwarded-host",
    "x-forwarded-server",
    "x-host",
    "x-http-host-override",
    "x-original-host",
];
const FRAMING_HEADERS: [&str; 2] = ["content-length", "transfer-encoding"];
/// The same for keys of the query, in lower case. PHP reads a dot or a space as `_`.
const OVERRIDING_KEYS: [&str; 6] =
    ["_method", "$httpmethod", "httpmethod", "_httpmethod", "x-http-method-override", ".method"];

/// The Host header to send: the checked name, in its canonical spelling.
pub fn host(headers: &HeaderMap, target: &Target) -> Result<HeaderValue, Refusal> {
    let other = |name| Refusal::OtherName { place: "the Host header", name };
    let mut given = headers.get_all(header::HOST).iter();
    let (host, port) = match (given.next(), given.next()) {
        (None, _) => {
            let usual = if target.has_tls() { 443 } else { 80 };
            (target.host.clone(), Some(target.port).filter(|port| *port != usual))
        }
        (Some(only), None) => match only.to_str().map(Host::parse_with_port) {
            Ok(Ok((host, port))) if host.is_same(&target.host) => (host, port.map(|_| target.port)),
            Ok(Ok((host, _))) => return Err(other(Some(host))),
            _ => return Err(other(None)),
        },
        (Some(_), Some(_)) => return Err(Refusal::Malformed("there is more than one Host header")),
    };
    let port = port.map_or(String::new(), |port| format!(":{port}"));
    HeaderValue::try_from(format!("{host}{port}")).map_err(|_| other(None))
}

/// Whether a header has one of these names. CGI-style servers read `_` in a name as `-`.
fn is_among(name: &HeaderName, names: &[&str]) -> bool {
    names.contains(&name.as_str().replace(['_', '.'], "-").as_str())
}

/// Refuses what could lead a request to another host. Trailers come too late to be judged, and
/// hyper passes on only those that are announced.
pub fn check_host_overrides(headers: &mut HeaderMap) -> Result<(), Refusal> {
    headers.remove(header::TRAILER);
    match headers.keys().any(|name| is_among(name, &HOST_HEADERS)) {
        true => Err(Refusal::Ambiguous("a header overrides the request's host")),
        false => Ok(()),
    }
}

/// Refuses what could make a server act on a method or a path other than those that are judged.
pub fn check_request_overrides(request: &Parts, has_body: bool) -> Result<(), Refusal> {
    let names = || request.headers.keys();
    let mut misspelt = names().filter(|name| !FRAMING_HEADERS.contains(&name.as_str()));
    let mut keys = request.uri.query().unwrap_or_default().split(['&', ';']).map(query_key);
    let why = if names().any(|name| is_among(name, &OVERRIDING_HEADERS)) {
        "a header overrides the request's method or path"
    } else if misspelt.any(|name| is_among(name, &FRAMING_HEADERS)) {
        "a header may be read as the length of the body"
    } else if keys.any(|key| OVERRIDING_KEYS.contains(&key.as_str())) {
        "the query overrides the request's method"
    } else if has_body && request.method.is_safe() {
        "this method takes no body, so a server may read the body as another request"
    } else {
        return Ok(());
    };
    Err(Refusal::Ambiguous(why))
}

/// The key of `key=value` or `key[]=value`, decoded and in lower case.
fn query_key(pair: &str) -> String {
    let key = percent_decode_str(pair.split('=').next().unwrap_or_default()).decode_utf8_lossy();
    key.split(['[', '\0']).next().unwrap_or_default().trim_matches([' ', '+']).to_ascii_lowercase()
}

/// A Basic login: as it was sent but for its padding, and decoded.
pub fn basic_login(value: &HeaderValue) -> Option<(&str, Vec<u8>)> {
    let (scheme, encoded) = value.to_str().ok()?.split_once(' ')?;
    let encoded = scheme.eq_ignore_ascii_case("basic").then_some(encoded.trim())?;
    Some((encoded.trim_end_matches('='), BASE64_STANDARD.decode(encoded).ok()?))
}

/// The only upgrade that is passed on: after any other, requests might go unjudged.
pub fn is_websocket(headers: &HeaderMap) -> bool {
    headers.get(header::UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

/// Whether a body that hyper has taken out of its chunks is still encoded for the transfer.
pub fn is_transfer_coded(headers: &HeaderMap) -> bool {
    let mut encodings = headers.get_all(header::TRANSFER_ENCODING).iter();
    encodings.any(|value| !value.as_bytes().eq_ignore_ascii_case(b"chunked"))
}

pub fn strip_hop_by_hop(headers: &mut HeaderMap, keep_websocket: bool) {
    let listed: Vec<HeaderValue> = headers.get_all(header::CONNECTION).iter().cloned().collect();
    let listed = listed.iter().filter_map(|value| value.to_str().ok());
    // An encoding overrides a length, so a length beside one is not the body's.
    if headers.contains_key(header::TRANSFER_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
    }
    for name in listed.flat_map(|names| names.split(',')).map(str::trim).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
    if keep_websocket {
        headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    }
}
