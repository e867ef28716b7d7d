//! Gives the Unix command that changes the same files as one of PowerShell's cmdlets.

/// The value of these parameters is no path.
const VALUE_PARAMETERS: [&str; 7] =
    ["-value", "-encoding", "-itemtype", "-erroraction", "-filter", "-exclude", "-inputobject"];

/// Returns `None` unless `name` is a cmdlet that changes files.
pub(crate) fn as_unix(name: &str, arguments: &[String]) -> Option<Vec<String>> {
    let (program, max_paths) = match name.to_ascii_lowercase().as_str() {
        "remove-item" | "del" | "erase" => ("rm", usize::MAX),
        "move-item" => ("mv", 2),
        "copy-item" => ("cp", 2),
        "set-content" | "add-content" | "clear-content" | "out-file" | "new-item" => ("tee", 1),
        _ => return None,
    };
    let mut words = vec![program.to_owned()];
    let mut paths = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(word) = arguments.next() {
        match word.to_ascii_lowercase().as_str() {
            "-recurse" | "-r" => words.push("-r".to_owned()),
            "-force" => words.push("-f".to_owned()),
            "-whatif" => return None,
            parameter if VALUE_PARAMETERS.contains(&parameter) => _ = arguments.next(),
            parameter if parameter.starts_with('-') => {}
            _ => paths.extend(word.split(',').filter(|path| !path.is_empty()).map(str::to_owned)),
        }
    }
    words.extend(paths.into_iter().take(max_paths));
    Some(words)
}
