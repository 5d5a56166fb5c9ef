//! WebFetch, judged as a GET. Claude Code looks the name up, so only a literal address is guarded.

use super::call::required;
use super::tools::Jailed;
use crate::audit::Record;
use crate::error::{OrCannot, Result};
use crate::policy::Action;
use crate::policy::url::Url;
use crate::sys::resolver;

pub fn judge(jailed: &Jailed) -> Result<()> {
    let not_plain = || jailed.refuse("invalid-host", "that is not a plain http or https URL");
    let url = Url::parse(required(jailed.call.input(), "url")?).ok();
    // A login is refused, since `https://allowed.test@other.test` misleads whoever reads it.
    let Some(url @ Url { login: None, .. }) = url else {
        return Err(not_plain());
    };
    let port = url.http_port().ok_or_else(not_plain)?;
    let (policy, host, path) = (jailed.resolve()?.policy, &url.host, url.path.as_str());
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
