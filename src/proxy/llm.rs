//! The route of `llm: true`: a request to the proxy's own port becomes one to the user's backend.

use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::request::Parts;

use super::egress::{Egress, Purpose, Target};
use super::mask::Replacements;
use crate::policy::llm::{self, Route};
use crate::policy::{Action, Denial, Policy};

/// The backend, if that is what a request to the proxy's own port asks for.
pub fn backend(policy: &Policy, request: &mut Parts) -> Option<Target> {
    let Route { backend, prefix, .. } = policy.models.route.as_ref()?;
    if request.uri.authority().is_some() || !request.uri.path().starts_with(prefix) {
        return None;
    }
    request.headers.insert(header::HOST, HeaderValue::try_from(backend.authority()).ok()?);
    let purpose = Purpose::Backend { tls: backend.tls };
    Some(Target { host: backend.host.clone(), port: backend.port, purpose })
}

/// Makes the request one for the backend, with the user's key in place of whatever was sent.
pub async fn redirect(
    egress: &Egress,
    Route { backend, key, stand_in, prefix }: &Route,
    request: &mut Parts,
) -> Result<Replacements, Denial> {
    let (policy, vault) = (egress.policy(), &egress.vault);
    let path = request.uri.path().strip_prefix(prefix).unwrap_or_default();
    policy.decide(Action::Infer { method: request.method.as_str(), path })?;
    let pairs = request.uri.query().unwrap_or_default().split(['&', ';']);
    let pairs: Vec<&str> = pairs.filter(|pair| llm::passes_in_query(pair)).collect();
    let query = if pairs.is_empty() { String::new() } else { format!("?{}", pairs.join("&")) };
    let uri = format!("{}{path}{query}", backend.path);
    request.uri = uri.parse().map_err(|_| Denial::NotInference)?;

    let kept = request.headers.iter().filter(|(name, _)| llm::passes(name.as_str()));
    let mut headers: HeaderMap = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
    let mut masks = Replacements::default();
    if let Some(source) = key {
        let missing = |why| Denial::NoSecret { name: "llm.key".to_owned(), why };
        let real = vault.get(source).await.map_err(missing)?;
        masks.add(&real, stand_in.as_bytes());
        let scheme = backend.api.scheme.as_ref().map_or(String::new(), |it| format!("{it} "));
        let value = HeaderValue::from_bytes(&[scheme.as_bytes(), &real].concat());
        headers.extend(HeaderName::try_from(&backend.api.header).ok().zip(value.ok()));
    }
    request.headers = headers;
    Ok(masks)
}
