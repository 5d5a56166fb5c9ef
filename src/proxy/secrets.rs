//! Secrets: the real value goes into a request, and is taken out of its reply.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::body::Body;
use hyper::ext::ReasonPhrase;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Response, StatusCode};
use memchr::memmem;

use super::egress::Target;
use super::mask::{Masked, Replacements};
use super::vault::Vault;
use crate::policy::{Action, Denial, Policy};

const UNSEARCHABLE: &str = "SkillJail withheld this reply: it is compressed or only a part, \
                            so it cannot be searched for a secret.\n";

/// What is to be undone in the reply to one request.
#[derive(Default)]
pub struct Rewrite(Replacements);

/// Puts the real value in place of each stand-in that is meant for this target.
pub async fn substitute(
    policy: &Policy,
    vault: &Vault,
    target: &Target,
    tls: bool,
    headers: &mut HeaderMap,
) -> Result<Rewrite, Denial> {
    let (mut forward, mut rewrite) = (Replacements::default(), Rewrite::default());
    for secret in policy.secrets.iter().filter(|it| it.is_for(&target.host, target.port)) {
        let Some(source) = &secret.source else { continue };
        let (name, stand_in) = (&secret.name, secret.stand_in.as_bytes());
        let holds = |text: &[u8]| memmem::find(text, stand_in).is_some();
        let is_sent = headers
            .values()
            .any(|value| holds(value.as_bytes()) || basic(value).is_some_and(|it| holds(&it.1)));
        if is_sent {
            policy.decide(Action::SendSecret { name, host: &target.host, tls })?;
        }
        // The value is needed even if it is not sent: the server may have kept it from earlier.
        match vault.get(source).await {
            Ok(real) => {
                forward.0.extend(is_sent.then(|| (stand_in.to_vec(), real.clone())));
                rewrite.hide(&real, stand_in);
            }
            Err(why) if is_sent => return Err(Denial::NoSecret { name: name.clone(), why }),
            Err(_) => {}
        }
    }
    if forward.0.is_empty() {
        return Ok(rewrite);
    }
    for (_, value) in headers.iter_mut().filter(|(name, _)| *name != header::HOST) {
        let mut text = forward.apply(value.as_bytes());
        if let Some((sent, login)) = basic(value) {
            let real = forward.apply(&login);
            if real != login {
                let real = BASE64_STANDARD.encode(real);
                rewrite.hide(real.trim_end_matches('=').as_bytes(), sent.as_bytes());
                text = format!("Basic {real}").into();
            }
        }
        set(value, &text);
    }
    Ok(rewrite)
}

/// A Basic login: as it was sent but for its padding, and decoded.
fn basic(value: &HeaderValue) -> Option<(&str, Vec<u8>)> {
    let (scheme, encoded) = value.to_str().ok()?.split_once(' ')?;
    let encoded = scheme.eq_ignore_ascii_case("basic").then_some(encoded.trim())?;
    Some((encoded.trim_end_matches('='), BASE64_STANDARD.decode(encoded).ok()?))
}

/// No secret or stand-in holds a byte that a header cannot.
pub fn set(value: &mut HeaderValue, text: &[u8]) {
    *value = HeaderValue::from_bytes(text).unwrap_or(HeaderValue::from_static(""));
}

impl Rewrite {
    pub fn hide(&mut self, real: &[u8], shown: &[u8]) {
        self.0.0.push((real.to_vec(), shown.to_vec()));
    }

    /// Asks for a reply that can be searched: whole, and not compressed.
    pub fn ask_plainly(&self, headers: &mut HeaderMap) {
        if !self.0.0.is_empty() {
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            for name in ["range", "if-range", "request-range", "sec-websocket-extensions"] {
                headers.remove(name);
            }
        }
    }

    pub fn response<B: Body>(self, response: Response<B>) -> Response<Masked<B>> {
        let (swaps, (mut head, body)) = (self.0, response.into_parts());
        if swaps.0.is_empty() {
            return Response::from_parts(head, Masked::new(body, swaps));
        }
        if !body.is_end_stream() {
            if is_compressed(&head.headers) || head.status == StatusCode::PARTIAL_CONTENT {
                let mut refusal = Response::new(Masked::instead(UNSEARCHABLE));
                *refusal.status_mut() = StatusCode::BAD_GATEWAY;
                return refusal;
            }
            head.headers.remove(header::CONTENT_LENGTH);
        }
        head.extensions.remove::<ReasonPhrase>();
        head.headers.remove(header::ACCEPT_RANGES);
        for (real, _) in &swaps.0 {
            let real = real.to_ascii_lowercase();
            let names = head.headers.keys().filter(|it| memmem::find(it.as_ref(), &real).is_some());
            for name in names.cloned().collect::<Vec<_>>() {
                head.headers.remove(name);
            }
        }
        for value in head.headers.values_mut() {
            set(value, &swaps.apply(value.as_bytes()));
        }
        Response::from_parts(head, Masked::new(body, swaps))
    }
}

fn is_compressed(headers: &HeaderMap) -> bool {
    let mut encodings = headers.get_all(header::CONTENT_ENCODING).iter();
    encodings.any(|value| !value.is_empty() && !value.as_bytes().eq_ignore_ascii_case(b"identity"))
}
