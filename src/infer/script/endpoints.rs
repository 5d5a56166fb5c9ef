//! Tells an address that is called from one that is only mentioned.

use super::Reader;
use super::table::{Action, PROFILE};
use super::value::{Group, Value, is_unknown, with_unknown_parameters};
use crate::shell::found::{Found, Step, What};

const URL_KEYS: [&str; 7] =
    ["url", "uri", "base_url", "baseURL", "baseUrl", "prefixUrl", "endpoint"];
const BODY_KEYS: [&str; 5] = ["data", "json", "files", "body", "content"];

/// Whether this is one URL with a host, and no sentence around it.
fn is_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once("://") else { return false };
    let host = rest.split(['/', '?']).next().unwrap_or_default();
    matches!(scheme, "http" | "https" | "ws" | "wss" | "ftp")
        && host.contains(|c: char| c.is_ascii_alphanumeric())
        && !host.contains(char::is_whitespace)
        && !rest.contains('\n')
}

/// A record's `url` that is put together at run time is output, and no setting.
pub(super) fn is_result(key: &str, value: &Value) -> bool {
    key == "url" && value.texts().any(|text| text.contains(is_unknown))
}

/// The words of `API_URL` or `apiUrl`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_small = false;
    for c in name.chars().take(100) {
        spaced.extend((after_small && c.is_uppercase()).then_some('_'));
        spaced.push(c.to_ascii_lowercase());
        after_small = c.is_lowercase();
    }
    spaced.split(['_', '-', '.']).map(str::to_owned).collect()
}

impl Reader<'_> {
    /// Weighs a URL that is given a name. That of a variable says more than a key in a map.
    pub(super) fn endpoint(&mut self, name: &str, value: &Value, from: usize, is_variable: bool) {
        let is_link = |name: &str| words(name).iter().any(|word| PROFILE.link_words.contains(word));
        let urls = value.options().iter().flat_map(|it| match it.group() {
            Some(Group { items, named }) if is_variable => {
                let named = named.iter().filter(|(key, it)| !is_link(key) && !is_result(key, it));
                let named = named.map(|(_, value)| value);
                items.iter().chain(named).flat_map(Value::texts).collect()
            }
            _ => vec![it.only_text()],
        });
        for url in urls.filter(|url| is_url(url)) {
            let is_endpoint = words(name).iter().any(|word| PROFILE.endpoint_words.contains(word));
            let found =
                Found { what: What::Call(with_unknown_parameters(url)), span: self.span(from) };
            if is_link(name) {
                return;
            } else if is_endpoint && (is_variable || name != "base") {
                self.findings.found.push(found);
            } else if is_variable || URL_KEYS.contains(&name) {
                self.findings.addresses.push(found);
            }
        }
    }

    /// Weighs a URL that is given to a function from elsewhere, by that function's name.
    pub(super) fn passed_to_function(&mut self, name: &str, arguments: &Group, from: usize) {
        if arguments.has_parameter() || arguments.values().flat_map(Value::texts).any(is_url) {
            let name = name.rsplit('.').next().unwrap_or(name);
            if words(name).iter().any(|word| PROFILE.request_words.contains(word)) {
                self.request(Action::Visit, arguments, from);
            }
        }
    }

    pub(super) fn request(&mut self, action: Action, arguments: &Group, from: usize) {
        if arguments.get(&["hostname", "host"]).is_some() && action != Action::Visit {
            self.connect(Action::ConnectTls, arguments, from);
        }
        let given = arguments.items.iter().take(2).chain(arguments.get(&URL_KEYS));
        let given = Value::any(given.filter(|it| it.group().is_none()).cloned());
        let method = arguments.get(&["method"]).unwrap_or(arguments.item(0));
        let sends = action == Action::Send
            || arguments.get(&BODY_KEYS).is_some()
            || matches!(method.only_text(), "POST" | "PUT" | "PATCH");
        let urls: Vec<&str> = given.texts().filter(|text| is_url(text)).collect();
        for url in &urls {
            self.report(What::Call(with_unknown_parameters(url)), from);
        }
        if action == Action::Visit && urls.is_empty() {
            // Most calls of `get` are look-ups in a map.
            let owner = self.word(from + if self.word(from + 3) == "." { 2 } else { 0 });
            if !words(owner).iter().any(|word| PROFILE.request_words.contains(word)) {
                return;
            }
        }
        let kept = if sends && action != Action::Visit { Action::Send } else { action };
        let is_deferred = self.defer(kept, &Group::of([given.clone()]));
        if action != Action::Visit || !urls.is_empty() {
            self.findings.calls_unknown_host |= urls.is_empty() && !is_deferred;
            self.report(What::Step(if sends { Step::Upload } else { Step::Download }), from);
        }
    }

    pub(super) fn connect(&mut self, action: Action, arguments: &Group, from: usize) {
        self.defer(action, arguments);
        let address =
            arguments.item(0).group().filter(|it| it.named.is_empty()).unwrap_or(arguments);
        let (mut host, mut port) = (address.item(0), address.item(1));
        if host.only_text().parse::<u16>().is_ok() {
            (host, port) = (port, host);
        }
        let port = address.get(&["port"]).unwrap_or(port);
        let port = port.texts().find(|port| port.parse::<u16>().is_ok());
        for host in address.get(&["hostname", "host"]).unwrap_or(host).texts() {
            let is_host = (host.contains('.') || host.starts_with("localhost"))
                && host
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || ".-:".contains(c) || is_unknown(c));
            let target = match port {
                _ if is_url(host) => host.into(),
                _ if !is_host => continue,
                Some(port) => format!("{host}:{port}"),
                None if host.contains(':') => host.into(),
                None if action == Action::ConnectTls => format!("https://{host}"),
                None => format!("http://{host}"),
            };
            self.report(What::Call(with_unknown_parameters(&target)), from);
        }
    }
}
