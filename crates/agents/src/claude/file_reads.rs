//! This module recognises a tool call that does nothing but read layers (2.1.358).

use std::path::PathBuf;

use handoff_base::Environment;
use handoff_session::layers;
use handoff_shell::read_only;

use super::Payload;

/// Returns the files that the call reads, if all are named like layers. They may be of any session.
pub fn layers_read(env: &Environment, payload: &Payload) -> Option<Vec<PathBuf>> {
    let input = &payload.tool_input;
    let path = |key: &str| {
        let path = input[key].as_str()?;
        Some(path.strip_prefix("~/").map_or_else(|| path.into(), |rest| env.home.join(rest)))
    };
    let files = match (payload.tool_name.as_deref()?, input["glob"].as_str()) {
        ("Read", _) => vec![path("file_path")?],
        ("Grep", None) => vec![path("path")?],
        // The tool takes a space or a comma to separate several patterns.
        ("Grep", Some(glob)) if !glob.contains([' ', ',', '/', '{']) => {
            vec![path("path")?.join(glob)]
        }
        ("Bash", _) if input["dangerouslyDisableSandbox"] != true => {
            let command =
                input["command"].as_str().filter(|line| line.contains("auto-handoff-"))?;
            read_only::files_only_read(command, &env.home)?
        }
        _ => return None,
    };
    (!files.is_empty() && files.iter().all(|file| layers::is_layer_file(file))).then_some(files)
}
