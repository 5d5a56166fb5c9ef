//! WebFetch, judged as a GET. Claude Code looks the name up, so only a literal address is guarded.

use super::call::required;
use super::tools::Jailed;
use crate::audit::Record;
use crate::error::{OrCannot, Result};
use crate::policy::Action;
use crate::policy::net::Host;
use crate::sys::resolver;

pub fn judge(jailed: &Jailed) -> Result<()> {
    let Some((host, port, path)) = parse(required(jailed.call.input(), "url")?) else {
        return Err(jailed.refuse("invalid-host", "that is not a plain http or https URL"));
    };
    let (policy, host) = (jailed.resolve()?.policy, &host);
    let mut actions =
        vec![Action::Connect { host, port }, Action::Request { host, port, method: "GET", path }];
    let own = host.address().map(|_| resolver::own_addresses()).transpose();
    let own = &own.or_cannot("list this machine's addresses")?.unwrap_or_default();
    actions.extend(host.address().map(|address| Action::Dial { host, port, address, own }));
    actions.into_iter().try_for_each(|action| policy.decide(action)).map_err(|denial| {
        let (method, name) = (Some("GET".to_owned()), Some(host.to_string()));
        let record = Record { method, host: name, port: Some(port), ..Record::default() };
        jailed.explain(&format!("{} of {host}:{port}", jailed.name), &denial, record)
    })
}

/// Takes only the forms that every parser reads alike: no user name, backslash or white space.
fn parse(url: &str) -> Option<(Host, u16, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let usual = match scheme.to_ascii_lowercase().as_str() {
        "http" => 80,
        "https" => 443,
        _ => return None,
    };
    let rest = rest.split(['?', '#']).next()?;
    if rest.contains(|c: char| c == '\\' || c.is_whitespace() || c.is_control()) {
        return None;
    }
    let (authority, path) = rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash));
    let (host, port) = Host::parse_with_port(authority).ok()?;
    Some((host, port.unwrap_or(usual), path))
}
