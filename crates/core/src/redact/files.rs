//! Files whose whole content is secret, so that only their path is logged.

const NAMES: &[&str] = &[
    ".env",
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".credentials.json",
    "credentials.json",
    "credentials.toml",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
    "secrets.toml",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const ENDINGS: &[&str] = &[
    ".env",
    ".pem",
    ".key",
    ".p12",
    ".pfx",
    ".p8",
    ".ppk",
    ".jks",
    ".keystore",
    ".aws/credentials",
];
const TEMPLATE_ENDINGS: &[&str] = &[".example", ".sample", ".template", ".dist"];

pub fn is_secret_file(path: &str) -> bool {
    let path = path.to_ascii_lowercase().replace('\\', "/");
    let name = path.rsplit('/').next().unwrap_or(&path).trim_end_matches('*');
    let is_variant =
        name.starts_with(".env.") && !TEMPLATE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    let is_source_code = matches!(name, "process.env" | "import.meta.env");
    NAMES.contains(&name)
        || is_variant
        || (!is_source_code && ENDINGS.iter().any(|ending| path.ends_with(ending)))
}
