//! A run's certificate authority. Its key exists only in this process's memory.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CidrSubnet, DnType,
    ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, KeyPair, KeyUsagePurpose, NameConstraints,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use rustls::server::NoServerSessionStorage;

use super::tls::provider;
use super::trust;
use crate::policy::net::{Host, Hosts, LOOPBACK};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Apple's clients refuse a certificate that lasts much more than a year.
const DAYS_VALID: u32 = 365;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// Its certificate says that it may vouch for these hosts only.
    pub fn new(hosts: &[&Hosts]) -> io::Result<Self> {
        let mut params = valid_from_now("SkillJail CA for one run");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let permitted: Option<Vec<_>> = hosts.iter().map(|hosts| subtrees(hosts)).collect();
        params.name_constraints = permitted.map(|permitted| NameConstraints {
            permitted_subtrees: permitted.concat(),
            excluded_subtrees: Vec::new(),
        });
        let issuer = KeyPair::generate().and_then(|key| CertifiedIssuer::self_signed(params, key));
        issuer.map(Self).map_err(io::Error::other)
    }

    pub fn pem(&self) -> String {
        trust::pem(self.0.der())
    }

    /// The settings of a TLS server that stands in for `host`.
    pub fn server(&self, host: &Host) -> Result<ServerConfig, Box<dyn Error + Send + Sync>> {
        let mut params = valid_from_now("SkillJail proxy");
        let names = match host.address() {
            _ if host.is_localhost() => {
                LOOPBACK.iter().map(ToString::to_string).chain(["localhost".to_owned()]).collect()
            }
            Some(address) => vec![address.to_string()],
            None => vec![host.to_string()],
        };
        params.subject_alt_names = CertificateParams::new(names)?.subject_alt_names;
        // Strict verifiers, such as Python's since 3.13, want each of these.
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let chain = vec![params.signed_by(&key, &self.0)?.into()];
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
        config.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        config.session_storage = Arc::new(NoServerSessionStorage {});
        Ok(config)
    }
}

fn valid_from_now(name: &str) -> CertificateParams {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let now = rcgen::date_time_ymd(1970, 1, 1) + since_1970;
    let mut params = CertificateParams::default();
    (params.not_before, params.not_after) = (now - DAY, now + DAY * DAYS_VALID);
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

/// None if any name may be needed.
fn subtrees(hosts: &Hosts) -> Option<Vec<GeneralSubtree>> {
    let name = |name: &str| GeneralSubtree::DnsName(name.to_owned());
    let address = |address: std::net::IpAddr| {
        let bits = if address.is_ipv4() { 32 } else { 128 };
        GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(address, bits))
    };
    Some(match hosts {
        Hosts::Any => return None,
        Hosts::Below(suffix) => vec![name(&suffix[1..])],
        Hosts::Localhost => LOOPBACK.map(address).into_iter().chain([name("localhost")]).collect(),
        Hosts::One(host) => vec![host.address().map_or_else(|| name(&host.to_string()), address)],
    })
}
