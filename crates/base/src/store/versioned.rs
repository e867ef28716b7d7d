//! Loads and saves our own JSON files. Each is an `Envelope` that states the version of its format.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Environment, tr_error};

pub trait Versioned: Serialize + DeserializeOwned {
    const VERSION: u32;
}

#[derive(Serialize, Deserialize)]
pub struct Envelope<T> {
    pub version: u32,
    pub data: T,
}

/// Returns `None` if the file is missing or damaged, and logs the damage. A newer release's file is
/// an error, so that it is never overwritten.
pub fn load<T: Versioned>(env: &Environment, path: &Path) -> Result<Option<T>> {
    let Some(bytes) = super::read(path)? else { return Ok(None) };
    let decoded = serde_json::from_slice::<Envelope<T>>(&bytes);
    let version = match &decoded {
        Ok(envelope) => envelope.version,
        Err(_) => serde_json::from_slice::<serde_json::Value>(&bytes)
            .map_or(0, |file| file["version"].as_u64().unwrap_or(0) as u32),
    };
    ensure_not_newer(path, version.into(), T::VERSION.into())?;
    let damage = |error| anyhow!("{} is damaged and will be rebuilt: {error}", path.display());
    Ok(super::problems::or_log(env, decoded.map_err(damage)).map(|envelope| envelope.data))
}

pub(crate) fn ensure_not_newer(path: &Path, version: u64, known: u64) -> Result<()> {
    let path = path.display();
    ensure!(
        version <= known,
        tr_error!(
            "{path} was written by a newer auto-handoff; update the plugin",
            "{path} 由更新版本的 auto-handoff 写入；请更新插件"
        )
    );
    Ok(())
}

pub fn save<T: Versioned>(path: &Path, data: &T) -> Result<()> {
    super::replace(path, &serde_json::to_vec(&Envelope { version: T::VERSION, data })?)
}
