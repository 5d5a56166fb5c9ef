//! Secrets: the real value goes into a request, and is taken out of its reply.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::body::Body;
use hyper::ext::ReasonPhrase;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Response, StatusCode};
use memchr::memmem;

use super::egress::{Egress, Failure, Target};
use super::headers::basic_login;
use super::mask::{Masked, Replacements};
use crate::policy::{Action, Denial};

/// Puts the real value in place of each stand-in that is meant for this target. Returns what is to
/// be masked in the reply.
pub async fn substitute(
    egress: &Egress,
    target: &Target,
    headers: &mut HeaderMap,
) -> Result<Replacements, Denial> {
    let (policy, vault) = (egress.policy(), &egress.vault);
    let (host, tls) = (&target.host, target.has_tls());
    let (mut forward, mut masks) = (Replacements::default(), Replacements::default());
    for secret in policy.secrets.iter().filter(|it| it.is_for(host, target.port)) {
        let Some(source) = &secret.source else { continue };
        let (name, stand_in) = (&secret.name, secret.stand_in.as_bytes());
        let holds = |text: &[u8]| memmem::find(text, stand_in).is_some();
        let is_sent = headers.values().any(|value| {
            holds(value.as_bytes()) || basic_login(value).is_some_and(|(_, login)| holds(&login))
        });
        if is_sent {
            policy.decide(Action::SendSecret { name, host, tls })?;
        }
        // The value is needed even if it is not sent: the server may have kept it from earlier.
        match vault.get(source).await {
            Ok(real) => {
                forward.0.extend(is_sent.then(|| (stand_in.to_vec(), real.clone())));
                masks.add(&real, stand_in);
            }
            Err(why) if is_sent => return Err(Denial::NoSecret { name: name.clone(), why }),
            Err(_) => {}
        }
    }
    for (_, value) in headers.iter_mut().filter(|(name, _)| *name != header::HOST) {
        let mut text = forward.apply(value.as_bytes());
        if let Some((sent, login)) = basic_login(value) {
            let real = forward.apply(&login);
            if real != login {
                let real = BASE64_STANDARD.encode(real);
                masks.add(real.trim_end_matches('=').as_bytes(), sent.as_bytes());
                text = format!("Basic {real}").into();
            }
        }
        set(value, &text);
    }
    Ok(masks)
}

/// No secret or stand-in holds a byte that a header cannot.
fn set(value: &mut HeaderValue, text: &[u8]) {
    *value = HeaderValue::from_bytes(text).unwrap_or(HeaderValue::from_static(""));
}

/// Asks for a reply that can be searched: whole, and not compressed.
pub fn ask_for_searchable_reply(headers: &mut HeaderMap) {
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    for name in ["range", "if-range", "request-range", "sec-websocket-extensions"] {
        headers.remove(name);
    }
}

/// Takes the real values out of a reply's head, and wraps its body to do the same.
pub fn mask<B: Body>(
    masks: Replacements,
    reply: Response<B>,
) -> Result<Response<Masked<B>>, Failure> {
    let (mut head, body) = reply.into_parts();
    if masks.0.is_empty() {
        return Ok(Response::from_parts(head, Masked::new(body, masks)));
    }
    if !body.is_end_stream() {
        if is_compressed(&head.headers) || head.status == StatusCode::PARTIAL_CONTENT {
            return Err(Failure::Unsearchable);
        }
        head.headers.remove(header::CONTENT_LENGTH);
    }
    head.extensions.remove::<ReasonPhrase>();
    head.headers.remove(header::ACCEPT_RANGES);
    for (real, _) in &masks.0 {
        let real = real.to_ascii_lowercase();
        let names = head.headers.keys().filter(|it| memmem::find(it.as_ref(), &real).is_some());
        for name in names.cloned().collect::<Vec<_>>() {
            head.headers.remove(name);
        }
    }
    for value in head.headers.values_mut() {
        set(value, &masks.apply(value.as_bytes()));
    }
    Ok(Response::from_parts(head, Masked::new(body, masks)))
}

fn is_compressed(headers: &HeaderMap) -> bool {
    let mut encodings = headers.get_all(header::CONTENT_ENCODING).iter();
    encodings.any(|value| !value.is_empty() && !value.as_bytes().eq_ignore_ascii_case(b"identity"))
}
