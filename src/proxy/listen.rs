//! `net.listen`: carries connections from a port of the host's loopback to that port of the jail's.

use std::sync::{Arc, Mutex};

use tokio::net::TcpStream;

use super::relay;
use crate::channel::Channel;

/// A channel to the inner stage, which answers a port with a connection to that port.
pub struct Inbound(Mutex<Channel>);

impl Inbound {
    pub fn new(channel: Channel) -> Self {
        Self(Mutex::new(channel))
    }

    /// None if nothing in the jail listens there.
    pub async fn connect(self: Arc<Self>, port: u16) -> Option<TcpStream> {
        let ask = move || {
            let channel = self.0.lock().ok()?;
            channel.send(&port).ok()?;
            channel.receive::<bool>()?.1
        };
        let server = std::net::TcpStream::from(tokio::task::spawn_blocking(ask).await.ok()??);
        server.set_nonblocking(true).and_then(|()| server.set_nodelay(true)).ok()?;
        TcpStream::from_std(server).ok()
    }
}

pub async fn carry(client: TcpStream, server: TcpStream) {
    let _ = tokio::try_join!(relay::pump(&client, &server), relay::pump(&server, &client));
}
