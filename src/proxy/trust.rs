//! The roots that the host trusts, and the files that show them and the run's CA to a jail.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;
use miniserde::Deserialize;

use crate::policy::{Context, Policy};
use crate::profiles;
use crate::textfile;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";
const MAX_FILE: usize = 16 << 20;

profiles::embed!(static PROFILE: Profile = "tls.yaml");

#[derive(Deserialize)]
struct Profile {
    stores: Vec<String>,
    replacing: Vec<String>,
    adding: Vec<String>,
}

/// Certificates in PEM. They are read before the command starts, so that it cannot add one.
#[derive(Default)]
pub struct Roots {
    pub system: Vec<u8>,
    /// What `SSL_CERT_FILE` and `SSL_CERT_DIR` add.
    pub own: Vec<u8>,
}

impl Roots {
    pub fn are_the_users(context: &Context) -> bool {
        context.var("SSL_CERT_FILE").or(context.var("SSL_CERT_DIR")).is_some()
    }

    /// As in OpenSSL, each variable replaces one of two ways to the system's roots, and a file that
    /// cannot be read holds none.
    pub fn read(context: &Context) -> Self {
        let store = PROFILE.stores.iter().map(Path::new).find(|store| store.is_file());
        let (file, folders) = (context.var("SSL_CERT_FILE"), context.var("SSL_CERT_DIR"));
        let mut with_system = file.is_none() || folders.is_none();
        let mut files: Vec<PathBuf> = file.map(PathBuf::from).into_iter().collect();
        for folder in folders.into_iter().flat_map(std::env::split_paths) {
            // The store holds what its folder does, and is one file in place of hundreds.
            if folder.canonicalize().ok() == store.and_then(|it| it.parent()?.canonicalize().ok()) {
                with_system = true;
            } else {
                files.extend(
                    fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()),
                );
            }
        }
        let read = |path: &Path| textfile::read_bytes(path, MAX_FILE).unwrap_or_default();
        let system = store.filter(|_| with_system).map(read).unwrap_or_default();
        let own: Vec<Vec<u8>> = files.iter().map(|path| read(path)).collect();
        let mut seen = BTreeSet::new();
        Self {
            system: new_certificates(&system, &mut seen),
            own: own.iter().flat_map(|pem| new_certificates(pem, &mut seen)).collect(),
        }
    }
}

pub fn pem(certificate: &[u8]) -> String {
    let lines = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n");
    format!("{BEGIN}\n{}{END}", lines.collect::<String>())
}

/// The certificates in a file and nothing else, since a key may stand beside them.
fn new_certificates<'a>(pem: &'a [u8], seen: &mut BTreeSet<&'a [u8]>) -> Vec<u8> {
    let mut found = Vec::with_capacity(pem.len());
    for start in memmem::find_iter(pem, BEGIN) {
        let rest = &pem[start + BEGIN.len()..];
        let (body, rest) = rest.split_at(memchr::memchr(b'-', rest).unwrap_or(0));
        if rest.starts_with(END.as_bytes()) && seen.insert(body) {
            for part in [BEGIN.as_bytes(), body, END.as_bytes(), b"\n"] {
                found.extend_from_slice(part);
            }
        }
    }
    found
}

/// The same certificates as a Java key store, since Java reads no PEM. Its checksum is left out,
/// which Java looks at only when it is given a password.
fn key_store(pem: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(pem);
    let bodies = text.split(BEGIN).filter_map(|rest| rest.split_once(END));
    let decode = |(body, _): (&str, _)| BASE64_STANDARD.decode(body.replace(['\r', '\n'], "")).ok();
    let certificates: Vec<Vec<u8>> = bodies.filter_map(decode).collect();
    let number = |number: usize| (number as u32).to_be_bytes();
    let name = |name: &str| [&(name.len() as u16).to_be_bytes(), name.as_bytes()].concat();
    // The magic number, the version and the count. Then each entry's kind, name, date and type.
    let mut store = [0xfeed_feed, 2, certificates.len()].map(number).concat();
    for (at, der) in certificates.iter().enumerate() {
        let head = [&number(2)[..], &name(&at.to_string()), &[0; 8], &name("X.509")].concat();
        store.extend([&head[..], &number(der.len()), der].concat());
    }
    store
}

/// Files in `$TMP`, which every backend can read. The proxy never reads them back.
pub struct Bundles(Vec<PathBuf>);

impl Bundles {
    /// One file holds all roots, and the other those that the system lacks. The commands of a session
    /// share `$TMP`, so each name holds the run's id.
    fn paths(context: &Context) -> [PathBuf; 2] {
        ["all", "added"].map(|kind| context.tmp.join(format!(".roots-{}-{kind}.crt", context.run)))
    }

    /// A third file, which holds all roots, if Java is listed.
    fn for_java(policy: &Policy, context: &Context) -> Option<PathBuf> {
        let is_listed = policy.programs.listed.iter().any(|it| it.path.ends_with("java"));
        is_listed.then(|| context.tmp.join(format!(".roots-{}.jks", context.run)))
    }

    pub fn variables(
        policy: &Policy,
        context: &Context,
    ) -> impl Iterator<Item = (OsString, OsString)> {
        let kinds = [&PROFILE.replacing, &PROFILE.adding].into_iter().zip(Self::paths(context));
        let option = |path: PathBuf| format!("-Djavax.net.ssl.trustStore={}", path.display());
        let java = Self::for_java(policy, context)
            .map(|it| ("JAVA_TOOL_OPTIONS".into(), option(it).into()));
        kinds
            .flat_map(|(names, path)| names.iter().map(move |it| (it.into(), path.clone().into())))
            .chain(java)
    }

    pub fn write(
        roots: &Roots,
        authority: &str,
        policy: &Policy,
        context: &Context,
    ) -> io::Result<Self> {
        let mut bundles = Self(Vec::new());
        let all = [&roots.system, &roots.own, authority.as_bytes(), b"\n"];
        for (path, parts) in Self::paths(context).into_iter().zip([&all[..], &all[1..]]) {
            let mut file = File::create_new(&path)?;
            bundles.0.push(path);
            parts.iter().try_for_each(|part| file.write_all(part))?;
        }
        if let Some(path) = Self::for_java(policy, context) {
            let mut file = File::create_new(&path)?;
            bundles.0.push(path);
            file.write_all(&key_store(&all.concat()))?;
        }
        Ok(bundles)
    }
}

impl Drop for Bundles {
    fn drop(&mut self) {
        for file in &self.0 {
            let _ = fs::remove_file(file);
        }
    }
}
