//! Checks a text for secrets before it leaves the machine. `Allowed` holds the values that the user
//! has let pass.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::redact::redact;
use crate::redact::strict::doubtful_values;
use crate::store::versioned::{self, Versioned};
use crate::{Environment, store, text, tr_error};

const SHOWN_UNITS: usize = 120;

/// The values are kept as hashes, so that the file gives nothing away if the user was wrong.
#[derive(Default, Serialize, Deserialize)]
pub struct Allowed(BTreeSet<u64>);

impl Versioned for Allowed {
    const VERSION: u32 = 1;
}

impl Allowed {
    pub fn load(env: &Environment) -> Result<Self> {
        Ok(versioned::load(env, &path(env))?.unwrap_or_default())
    }

    pub fn add(env: &Environment, values: &[String]) -> Result<()> {
        let mut allowed = Self::load(env)?;
        allowed.0.extend(values.iter().map(text::fingerprint));
        store::create_private_dir(&env.data_dir())?;
        versioned::save(&path(env), &allowed)
    }

    /// Fails if `text` has a doubtful value that is not allowed. `name` is what the user knows the
    /// text by.
    pub fn ensure_no_secret(&self, name: &str, text: &str) -> Result<()> {
        let is_allowed = |value: &str| self.0.contains(&text::fingerprint(value));
        let doubt = doubtful_values(text).into_iter().find(|(_, value)| !is_allowed(value));
        let Some((line, value)) = doubt else { return Ok(()) };
        // What is surely a secret is not printed, since a model may be reading.
        if !redact(text).contains(value) {
            bail!(tr_error!(
                "{name} seems to hold a secret or a private part on line {line}, so nothing was sent; \
                take that out, or run `handoff allow VALUE` if it is none",
                "{name} 的第 {line} 行似乎含有密钥或私密内容，因此没有发送；请把它删掉，如果不是密钥，可运行 `handoff allow 值`"
            ));
        }
        bail!(tr_error!(
            "{name} has {:?}, which may be a secret, so nothing was sent; \
            take it out, or run `handoff allow VALUE` if it is none",
            "{name} 中的 {:?} 可能是密钥，因此没有发送；请把它删掉，如果不是密钥，可运行 `handoff allow 值`",
            text::clip(value, SHOWN_UNITS)
        ))
    }
}

fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("allowed.json")
}
