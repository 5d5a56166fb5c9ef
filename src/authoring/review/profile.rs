//! `profiles/review.yaml`.

use std::collections::BTreeMap;

use miniserde::Deserialize;

use crate::profiles::{self, List};

profiles::embed!(pub static PROFILE: Profile = "review.yaml");

/// The profile explains each field.
#[derive(Deserialize)]
pub struct Profile {
    pub destructive: Vec<String>,
    pub git_verbs: Vec<String>,
    pub git_settings: Vec<String>,
    pub operators: Vec<String>,
    pub shells: Vec<String>,
    pub multi_call: Vec<String>,
    pub opaque: Vec<String>,
    pub find_actions: Vec<String>,
    pub variables: Vec<String>,
    pub leading: BTreeMap<String, Options>,
    pub secrets: Vec<Secret>,
}

#[derive(Deserialize)]
pub struct Options {
    pub flags: List<String>,
    pub valued: List<String>,
}

#[derive(Deserialize)]
pub struct Secret {
    pub what: String,
    pub pattern: String,
}
