//! The replies that the proxy makes itself.

use std::io;

use http_body_util::{Empty, Full};
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::http::Extensions;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::Decision;
use super::egress::Failure;
use crate::policy::Denial;
use crate::policy::net::Refusal;
use crate::text::escape;

pub const BLOCKED: &str = "x-skilljail-blocked";
const UNSEARCHABLE: &str = "SkillJail withheld this reply: it is compressed or only a part, \
                            so it cannot be searched for a secret.\n";

type Reply = hyper::Response<Full<Bytes>>;

/// An error closes the connection without a reply.
pub async fn explain(failure: Failure) -> io::Result<Reply> {
    Ok(match failure {
        Failure::Denied(decision) => {
            let mut reply = blocked(&decision);
            *reply.extensions_mut() = Box::pin(header_case()).await.unwrap_or_default();
            reply
        }
        Failure::NoToken => {
            let advice =
                "This SkillJail proxy serves one run. Send the login that is in HTTP_PROXY.\n";
            let mut reply = text(StatusCode::PROXY_AUTHENTICATION_REQUIRED, advice.to_owned());
            // git sends a login only once it has been asked for one.
            let challenge = HeaderValue::from_static("Basic realm=\"skilljail\"");
            reply.headers_mut().insert(header::PROXY_AUTHENTICATE, challenge);
            reply.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            reply
        }
        Failure::Unreachable(fault) => {
            let late = fault.kind() == io::ErrorKind::TimedOut;
            let status = if late { StatusCode::GATEWAY_TIMEOUT } else { StatusCode::BAD_GATEWAY };
            text(status, format!("SkillJail allowed this, but cannot reach the server: {fault}\n"))
        }
        Failure::Unsearchable => text(StatusCode::BAD_GATEWAY, UNSEARCHABLE.to_owned()),
        Failure::Stale => return Err(io::ErrorKind::ConnectionAborted.into()),
    })
}

/// Makes hyper write `X-SkillJail-Blocked` in that case. It keeps the case of a header's name only
/// from a message that it has parsed, so it is given one to parse.
async fn header_case() -> Option<Extensions> {
    let (near, mut far) = tokio::io::duplex(256);
    let mut builder = hyper::client::conn::http1::Builder::new();
    let handshake = builder.preserve_header_case(true).handshake(TokioIo::new(near));
    let (mut sender, connection) = handshake.await.ok()?;
    tokio::spawn(connection);
    let reply = sender.send_request(hyper::Request::new(Empty::<Bytes>::new()));
    far.read_u8().await.ok()?;
    far.write_all(b"HTTP/1.1 204 No Content\r\nX-SkillJail-Blocked: 1\r\n\r\n").await.ok()?;
    Some(reply.await.ok()?.into_parts().0.extensions)
}

fn blocked(decision: &Decision) -> Reply {
    let denial = decision.denial.as_ref().unwrap_or(&Denial::NotGranted);
    let port = if decision.port == 0 { String::new() } else { format!(":{}", decision.port) };
    let asked = escape(format!("{} {}{port}", decision.method, decision.host));
    let mut body =
        format!("SkillJail blocked {}: {}.\n", asked.trim_end(), escape(denial.to_string()));
    if let Denial::Net(refusal) = denial
        && let rules @ [_, ..] = &refusal.rules()[..]
    {
        body += &format!("The user can allow it by granting {}\n", rules.join(" "));
    }
    let malformed = matches!(denial, Denial::Net(Refusal::Malformed(_)));
    let mut reply =
        text(if malformed { StatusCode::BAD_REQUEST } else { StatusCode::FORBIDDEN }, body);
    let headers = reply.headers_mut();
    headers.insert(BLOCKED, HeaderValue::from_static(denial.reason()));
    // What follows either of these on the connection need not be a request.
    if malformed || decision.method == "CONNECT" {
        headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    reply
}

fn text(status: StatusCode, body: String) -> Reply {
    let mut reply = Reply::new(body.into());
    *reply.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    reply.headers_mut().insert(header::CONTENT_TYPE, plain);
    reply
}
