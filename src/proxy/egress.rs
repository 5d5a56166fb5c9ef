//! Asks the policy, reports what it said, and dials. No other code opens a connection.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::http::request::Parts;
use tokio::net::TcpStream;

use super::chain::{Chain, Parent};
use super::recent::{LastLookup, Located};
use super::secrets::{self, Rewrite};
use super::vault::Vault;
use super::{Decision, Tls, Token, llm};
use crate::policy::net::{Host, LOOPBACK, Refusal};
use crate::policy::{Action, Denial, Policy};
use crate::sys::resolver::own_addresses;

/// How long an address gets to answer while others are left to try, and how long the last gets.
const DIAL_TIME: Duration = Duration::from_secs(3);
const LAST_DIAL_TIME: Duration = Duration::from_secs(30);
/// How long a lookup may take where the user's proxy can make its own.
const CHAINED_LOOKUP_TIME: Duration = Duration::from_secs(2);

pub type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

pub struct Egress {
    pub policy: Arc<Policy>,
    pub tls: Tls,
    pub token: Option<Token>,
    pub report: Arc<dyn Fn(Decision) + Send + Sync>,
    pub resolver: Resolver,
    pub recent: LastLookup,
    pub chain: Chain,
    pub vault: Vault,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub host: Host,
    pub port: u16,
}

/// What a connection to a server is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Requests that came to the proxy with a whole `http://` URL.
    Proxied,
    /// Whatever a tunnel carries. `tls` is set once its TLS has been opened.
    Tunnel { tls: bool },
    /// Model calls. The user chose the backend, so neither `net` nor the address guard applies.
    Backend { tls: bool },
}

impl Purpose {
    pub fn has_tls(self) -> bool {
        matches!(self, Self::Tunnel { tls: true } | Self::Backend { tls: true })
    }

    /// Whether only clear requests that we wrote out travel on it. The user's proxy reads these
    /// itself, and must be made to pass on all other bytes unread.
    pub fn is_plain(self) -> bool {
        matches!(self, Self::Proxied | Self::Backend { tls: false })
    }

    pub fn is_backend(self) -> bool {
        matches!(self, Self::Backend { .. })
    }
}

pub enum Failure {
    /// It has been reported.
    Denied(Decision),
    /// It lacks the run's token. It may be any process's, so it is not reported as the skill's.
    Stranger,
    /// It was allowed, but the server cannot be found or does not answer.
    Unreachable(io::Error),
}

impl Target {
    fn decision(&self, method: &str, denial: Option<Denial>) -> Decision {
        Decision { method: method.to_owned(), host: self.host.to_string(), port: self.port, denial }
    }
}

impl Egress {
    /// Judges a tunnel and connects.
    pub async fn open(&self, method: &str, target: &Target) -> Result<TcpStream, Failure> {
        self.open_for(Purpose::Tunnel { tls: false }, method, target).await
    }

    /// Judges a request and connects: the name first, then one lookup, then each address.
    pub async fn open_for(
        &self,
        purpose: Purpose,
        method: &str,
        target: &Target,
    ) -> Result<TcpStream, Failure> {
        let Target { host, port } = target;
        self.judge_name(purpose, method, target)?;

        // A lookup tells the name to DNS, so it is reported even if the client gives up meanwhile.
        let mut pending = Pending { egress: self, decision: Some(target.decision(method, None)) };
        let parent = self.chain.parent(target, purpose).map_err(Failure::Unreachable)?;
        let (found, own) = match parent {
            None => self.locate(host).await.map_err(Failure::Unreachable)?,
            // Behind a proxy, it is common that no outside name resolves.
            Some(_) => match tokio::time::timeout(CHAINED_LOOKUP_TIME, self.locate(host)).await {
                Ok(Ok(located)) => located,
                _ => (host.address().into_iter().collect(), Vec::new()),
            },
        };
        let mut checked = Vec::new();
        let mut denied = None;
        for address in found {
            match self.policy.decide(Action::Dial { host, port: *port, address, own: &own }) {
                Err(denial) if !purpose.is_backend() => denied = denied.or(Some(denial)),
                _ => checked.push(address),
            }
        }
        // The user's proxy picks the address, so there each must pass.
        if denied.is_some() && (checked.is_empty() || parent.is_some()) {
            pending.decision = None;
            return Err(self.deny(target.decision(method, denied)));
        }
        drop(pending);
        match parent {
            None => self.dial(&checked, *port).await,
            Some(parent) => {
                Box::pin(self.through(parent, purpose, target)).await.map_err(|fault| {
                    io::Error::new(fault.kind(), format!("your own proxy failed: {fault}"))
                })
            }
        }
        .map_err(Failure::Unreachable)
    }

    async fn through(
        &self,
        parent: &Parent,
        purpose: Purpose,
        target: &Target,
    ) -> io::Result<TcpStream> {
        let mut stream = self.dial(&self.locate(&parent.at.host).await?.0, parent.at.port).await?;
        if !purpose.is_plain() {
            parent.tunnel(&mut stream, target).await?;
        }
        Ok(stream)
    }

    /// Judges the method and the path. A request that passes is reported by `open` or `reuse`.
    pub fn judge_request(&self, method: &str, target: &Target, path: &str) -> Result<(), Failure> {
        self.policy
            .decide(Action::Request { host: &target.host, port: target.port, method, path })
            .map_err(|denial| self.deny(target.decision(method, Some(denial))))
    }

    /// Judges a further request for a connection that `open` made to this target.
    pub fn reuse(&self, purpose: Purpose, method: &str, target: &Target) -> Result<(), Failure> {
        self.judge_name(purpose, method, target)?;
        (self.report)(target.decision(method, None));
        Ok(())
    }

    /// Puts secrets and logins into a request that has passed. The reply goes through the result.
    pub async fn prepare(
        &self,
        purpose: Purpose,
        target: &Target,
        request: &mut Parts,
    ) -> Result<Rewrite, Failure> {
        let (policy, vault) = (&*self.policy, &self.vault);
        let prepared = match policy.models.route.as_ref().filter(|_| purpose.is_backend()) {
            Some(route) => llm::redirect(policy, vault, route, request).await,
            None => {
                secrets::substitute(policy, vault, target, purpose.has_tls(), &mut request.headers)
                    .await
            }
        };
        let mut rewrite = prepared
            .map_err(|denial| self.deny(target.decision(request.method.as_str(), Some(denial))))?;
        if let (true, Ok(Some(parent))) = (purpose.is_plain(), self.chain.parent(target, purpose)) {
            parent.adapt_request(target, request, &mut rewrite);
        }
        rewrite.ask_plainly(&mut request.headers);
        Ok(rewrite)
    }

    /// Refuses what no policy could allow.
    pub fn refuse(&self, method: &str, target: &Target, refusal: Refusal) -> Failure {
        self.deny(target.decision(method, Some(Denial::Net(refusal))))
    }

    /// Refuses a request that has no valid target. `asked` is what stood in its place.
    pub fn refuse_unparsed(&self, method: &str, asked: &str, refusal: Refusal) -> Failure {
        // A password may stand before an `@`.
        let host = asked.rsplit('@').next().unwrap_or_default().to_owned();
        let denial = Some(Denial::Net(refusal));
        self.deny(Decision { method: method.to_owned(), host, port: 0, denial })
    }

    fn deny(&self, decision: Decision) -> Failure {
        (self.report)(decision.clone());
        Failure::Denied(decision)
    }

    fn judge_name(&self, purpose: Purpose, method: &str, target: &Target) -> Result<(), Failure> {
        if purpose.is_backend() {
            return Ok(());
        }
        self.policy
            .decide(Action::Connect { host: &target.host, port: target.port })
            .map_err(|denial| self.deny(target.decision(method, Some(denial))))
    }

    async fn dial(&self, addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
        // A secret, the model's key or a proxy's login would be handed to the jail's own server.
        let is_local = addresses.iter().any(|address| address.to_canonical().is_loopback());
        if is_local && self.policy.net.listen().contains(&port) {
            return Err(io::Error::other(
                "its port is in net.listen, so it leads back into the jail",
            ));
        }
        let mut first_fault = None;
        for (index, address) in addresses.iter().enumerate() {
            let time = if index + 1 < addresses.len() { DIAL_TIME } else { LAST_DIAL_TIME };
            let fault = match tokio::time::timeout(time, TcpStream::connect((*address, port))).await
            {
                Ok(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream),
                Ok(Err(fault)) => fault,
                Err(_) => io::ErrorKind::TimedOut.into(),
            };
            first_fault.get_or_insert(fault);
        }
        Err(first_fault.unwrap_or_else(|| io::Error::other("the name has no address")))
    }

    /// The addresses of a host, and those of this machine where they matter.
    async fn locate(&self, host: &Host) -> io::Result<Located> {
        match host.address() {
            Some(address) if host.is_localhost() => Ok((vec![address], Vec::new())),
            Some(address) => Ok((vec![address], own_addresses()?)),
            None if host.is_localhost() => Ok((LOOPBACK.to_vec(), Vec::new())),
            None => {
                let (resolver, name) = (self.resolver.clone(), host.to_string());
                if let Some(located) = self.recent.get(&name, Instant::now()) {
                    return Ok(located);
                }
                let look_up = move || io::Result::Ok((resolver(&name)?, own_addresses()?));
                let located = tokio::task::spawn_blocking(look_up).await??;
                self.recent.keep(host.to_string(), Instant::now(), located.clone());
                Ok(located)
            }
        }
    }
}

/// Reports its decision when it is dropped.
struct Pending<'a> {
    egress: &'a Egress,
    decision: Option<Decision>,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if let Some(decision) = self.decision.take() {
            (self.egress.report)(decision);
        }
    }
}
