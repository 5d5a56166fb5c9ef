//! A tunnel: the name in its opening is checked, then its bytes are relayed or its requests judged.

use std::io;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::time::{Instant, timeout_at};

use super::egress::{Egress, Purpose, Target};
use super::http::{self, HEAD_TIME};
use super::opening::{Opening, classify};
use super::relay;
use super::stream::{Stream, rewound};
use crate::policy::net::{Host, Refusal};

/// A fatal `access_denied` alert, so that a TLS client can say why it was cut off.
const ACCESS_DENIED: [u8; 7] = [21, 3, 3, 0, 2, 2, 49];

/// Why relaying stopped early.
enum Stop {
    Closed,
    /// Plain HTTP.
    Http {
        is_partly_sent: bool,
    },
    /// TLS that is to be opened.
    Tls,
    Refused(Refusal),
}

impl From<io::Error> for Stop {
    fn from(_: io::Error) -> Self {
        Self::Closed
    }
}

/// Serves a connection whose host and port are known, as if it had come with a CONNECT.
pub async fn captured(egress: &Egress, client: TcpStream, target: Target) {
    if let Ok(server) = egress.open("TCP", &target).await {
        carry(egress, target, client, Vec::new(), server).await;
    }
}

/// Serves a tunnel to its end. `read` is what the client has sent so far.
pub async fn carry(
    egress: &Egress,
    target: Target,
    mut client: TcpStream,
    mut read: Vec<u8>,
    mut server: TcpStream,
) {
    let (mut from_client, to_client) = client.split();
    let (from_server, mut to_server) = server.split();
    let stop = if egress.policy().must_open(&target.host, target.port) {
        check_opening(&target, &mut from_client, &mut read, None).await
    } else {
        let up = async {
            check_opening(&target, &mut from_client, &mut read, Some(&mut to_server)).await?;
            read = Vec::new();
            Ok::<_, Stop>(relay::pump(from_client, to_server).await?)
        };
        // This runs from the start, as in some protocols the server speaks first.
        let down = async { Ok(relay::pump(from_server, to_client).await?) };
        tokio::try_join!(up, down).map(drop)
    };
    match stop {
        Ok(()) | Err(Stop::Closed) => {}
        Err(Stop::Http { is_partly_sent }) => {
            let unused = (!is_partly_sent).then_some(server);
            http::serve_inside(egress, target, rewound(client, read), unused).await;
        }
        Err(Stop::Tls) => Box::pin(open_tls(egress, target, rewound(client, read), server)).await,
        Err(Stop::Refused(refusal)) => {
            egress.refuse("CONNECT", &target, refusal);
            let _ = client.try_write(&ACCESS_DENIED);
        }
    }
}

async fn open_tls(egress: &Egress, mut target: Target, client: Box<dyn Stream>, server: TcpStream) {
    target.purpose = Purpose::Tunnel { tls: true };
    let fault = match egress.tls.accept(&target.host, client).await {
        Ok(client) => return http::serve_inside(egress, target, client, Some(server)).await,
        Err(fault) => fault,
    };
    let why = match fault.get_ref().and_then(|cause| cause.downcast_ref()) {
        None => return,
        Some(rustls::Error::NoApplicationProtocol) => "the client offers no HTTP/1.1",
        Some(rustls::Error::AlertReceived(_)) => {
            "the client does not trust the CA in SSL_CERT_FILE"
        }
        Some(_) => "the client's TLS handshake failed",
    };
    egress.refuse("CONNECT", &target, Refusal::Opaque(why));
}

/// Reads until the opening is known and has passed, and sends it on. `server` is None for a host
/// whose requests must be seen, which gets no raw byte.
async fn check_opening(
    target: &Target,
    client: &mut ReadHalf<'_>,
    read: &mut Vec<u8>,
    mut server: Option<&mut WriteHalf<'_>>,
) -> Result<(), Stop> {
    let (mut sent, mut deadline) = (0, None);
    // A port of the host's loopback that is not opened is granted whole, whatever is spoken there.
    while server.is_none() || !target.host.is_localhost() {
        match (classify(read, target.port), &mut server) {
            (Opening::Opaque, Some(_)) => break,
            (Opening::Opaque, None) => {
                return Err(Stop::Refused(Refusal::Opaque("the client speaks another protocol")));
            }
            (Opening::Tls(name), _) => {
                check_server_name(&target.host, name).map_err(Stop::Refused)?;
                break;
            }
            (Opening::Http, _) => return Err(Stop::Http { is_partly_sent: sent > 0 }),
            (Opening::Malformed, _) => {
                let why = "the tunnel's opening is malformed, or too long";
                return Err(Stop::Refused(Refusal::Malformed(why)));
            }
            // In another protocol this may be all that comes before a reply.
            (Opening::PartOfLine, Some(server)) => {
                server.write_all(&read[sent..]).await?;
                sent = read.len();
            }
            (Opening::PartOfHello | Opening::PartOfLine, _) => {
                deadline.get_or_insert_with(|| Instant::now() + HEAD_TIME);
            }
        }
        let more = relay::receive(client, read);
        let count = match deadline {
            Some(deadline) => timeout_at(deadline, more).await.map_err(|_| Stop::Closed)?,
            None => more.await,
        };
        if count? == 0 {
            return Ok(());
        }
    }
    Ok(server.ok_or(Stop::Tls)?.write_all(&read[sent..]).await?)
}

fn check_server_name(checked: &Host, given: Option<Vec<u8>>) -> Result<(), Refusal> {
    // TLS has no way to name an address.
    if given.is_none() && (checked.address().is_some() || checked.is_localhost()) {
        return Ok(());
    }
    match given.and_then(|name| Host::parse(str::from_utf8(&name).ok()?).ok()) {
        Some(name) if name.is_same(checked) => Ok(()),
        name => Err(Refusal::OtherName { place: "the TLS server name", name }),
    }
}
