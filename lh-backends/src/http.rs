//! What every HTTP client here starts from.

use reqwest::{Certificate, Client, ClientBuilder};

/// Each names a file of further certificate authorities. The agent CLIs read them too, so one
/// variable serves every backend.
const CERTIFICATE_VARIABLES: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];

/// A client that names us.
pub(crate) fn client() -> ClientBuilder {
    Client::builder().user_agent(concat!("longhorizon/", env!("CARGO_PKG_VERSION")))
}

/// Adds the authorities that the user's variables name to the system's.
pub(crate) fn trust_private_authorities(mut builder: ClientBuilder) -> ClientBuilder {
    for variable in CERTIFICATE_VARIABLES {
        let Some(path) = std::env::var_os(variable).filter(|path| !path.is_empty()) else {
            continue;
        };
        let bundle = std::fs::read(path).ok();
        match bundle.and_then(|bundle| Certificate::from_pem_bundle(&bundle).ok()) {
            Some(certificates) => builder = builder.tls_certs_merge(certificates),
            // Node goes on too, and most servers need no such authority.
            None => tracing::warn!(variable, "it names no readable file of certificates"),
        }
    }
    builder
}
