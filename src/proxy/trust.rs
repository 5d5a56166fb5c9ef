//! The roots that the host trusts, and the files that show them and the run's CA to a jail.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;
use miniserde::Deserialize;

use crate::policy::Context;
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

/// Files in `$TMP`, which every backend can read. The proxy never reads them back.
pub struct Bundles(Vec<PathBuf>);

impl Bundles {
    /// One file holds all roots, and the other those that the system lacks. The commands of a session
    /// share `$TMP`, so each name holds the run's id.
    fn paths(context: &Context) -> [PathBuf; 2] {
        ["all", "added"].map(|kind| context.tmp.join(format!(".roots-{}-{kind}.crt", context.run)))
    }

    pub fn variables(context: &Context) -> impl Iterator<Item = (OsString, OsString)> {
        let kinds = [&PROFILE.replacing, &PROFILE.adding].into_iter().zip(Self::paths(context));
        kinds.flat_map(|(names, path)| names.iter().map(move |it| (it.into(), path.clone().into())))
    }

    pub fn write(roots: &Roots, authority: &str, context: &Context) -> io::Result<Self> {
        let mut bundles = Self(Vec::new());
        let all = [&roots.system, &roots.own, authority.as_bytes(), b"\n"];
        for (path, parts) in Self::paths(context).into_iter().zip([&all[..], &all[1..]]) {
            let mut file = File::create_new(&path)?;
            bundles.0.push(path);
            parts.iter().try_for_each(|part| file.write_all(part))?;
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
