//! Reads a database's URL. No error repeats any of it that could be a password.

use std::sync::Arc;
use std::time::Duration;

use lh_core::{Error, Result};
use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

const DEFAULT_PORT: u16 = 5432;
pub(super) const NETWORK_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    /// The host and port, for messages.
    pub(super) name: String,
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let rest = base.strip_prefix("postgres://").or(base.strip_prefix("postgresql://"));
        let rest = rest.ok_or_else(malformed)?;
        // A password with a bare `/`, `?` or `@` would be taken for a host or a database, and shown.
        let after_user = rest.split_once('@').filter(|(user, _)| !user.contains('/'));
        let place = after_user.map_or(rest, |(_, place)| place);
        if place.contains('@') || query.contains('@') {
            return Err(malformed());
        }
        // So would one that follows the wrong separator.
        let values = query.split('&').filter(|it| !it.starts_with("password="));
        if values.chain([place]).any(|part| part.contains("password=")) {
            return Err(malformed());
        }
        let (mut mode, mut roots, mut others) = (None, None, Vec::new());
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", path)) => {
                    roots = Some(percent_decode_str(path).decode_utf8_lossy())
                }
                _ => others.push(option),
            }
        }
        let mut config: Config =
            format!("{base}?{}", others.join("&")).parse().map_err(|_| malformed())?;
        let name = match config.get_hosts().first().ok_or_else(malformed)? {
            Host::Tcp(host) => {
                format!("{host}:{}", config.get_ports().first().unwrap_or(&DEFAULT_PORT))
            }
            Host::Unix(folder) => folder.display().to_string(),
        };
        let is_plain = match mode {
            None => roots.is_none() && config.get_hosts().iter().all(is_local),
            Some("disable") => true,
            Some("require" | "verify-ca" | "verify-full") => false,
            Some(_) => {
                return Err(Error::invalid(
                    "the store's `sslmode` must be `verify-full` or `disable`",
                ));
            }
        };
        config.ssl_mode(if is_plain { SslMode::Disable } else { SslMode::Require });
        // Without these, a server that vanishes holds a call for many minutes.
        let timeout = *config.get_connect_timeout().unwrap_or(&NETWORK_TIMEOUT);
        config.connect_timeout(timeout).tcp_user_timeout(timeout).keepalives_idle(timeout);
        let roots = if is_plain { RootCertStore::empty() } else { trusted(roots.as_deref())? };
        Ok(Self { config, tls: tls(roots)?, name })
    }
}

fn malformed() -> Error {
    Error::invalid(
        "the store's URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, \
         with any `/`, `?` or `@` in the password percent-encoded",
    )
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(host) => {
            host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    }
}

fn trusted(file: Option<&str>) -> Result<RootCertStore> {
    let certificates =
        match file.filter(|file| *file != "system") {
            Some(file) => CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(
                |error| Error::invalid(format!("`sslrootcert` {file} cannot be read: {error}")),
            )?,
            None => rustls_native_certs::load_native_certs().certs,
        };
    let mut roots = RootCertStore::empty();
    match roots.add_parsable_certificates(certificates) {
        (0, _) => Err(Error::invalid(
            "there is no certificate to trust: name a PEM file with `sslrootcert`",
        )),
        _ => Ok(roots),
    }
}

fn tls(roots: RootCertStore) -> Result<MakeRustlsConnect> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder =
        builder.map_err(|error| Error::other(format!("TLS cannot be set up: {error}")))?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}
