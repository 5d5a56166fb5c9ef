//! `net.listen`: carries connections from a port of the host's loopback to that port of the jail's.

use std::sync::{Arc, Mutex};

use tokio::net::TcpStream;

use super::relay::pump;
use crate::channel::Channel;

/// A channel to the inner stage, which answers a port with a connection to that port.
pub type Inbound = Arc<Channel>;

/// Several proxies may share that channel, and each question must get its own answer.
static ASKING: Mutex<()> = Mutex::new(());

/// None if nothing in the jail listens there.
pub async fn connect(inbound: Inbound, port: u16) -> Option<TcpStream> {
    let ask = move || {
        let _alone = ASKING.lock().ok()?;
        inbound.send(&port).ok()?;
        inbound.receive::<bool>()?.1
    };
    let server = std::net::TcpStream::from(tokio::task::spawn_blocking(ask).await.ok()??);
    server.set_nonblocking(true).and_then(|()| server.set_nodelay(true)).ok()?;
    TcpStream::from_std(server).ok()
}

pub async fn carry(mut client: TcpStream, mut server: TcpStream) {
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    let _ = tokio::try_join!(pump(from_client, to_server), pump(from_server, to_client));
}
