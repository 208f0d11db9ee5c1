//! The key that all processes of a cluster share. With it every connection is mutual TLS.
//!
//! It is one PEM file with a self-signed certificate and its private key. Each side shows that certificate, and trusts no other.

use std::net::IpAddr;

use ballista_core::utils::{GrpcServerConfig, create_grpc_server};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity, Server, ServerTlsConfig};

use crate::{Error, Result};

pub const VARIABLE: &str = "PIPETREE_CLUSTER_KEY";

/// The name in the certificate. It is the same on every machine, so no address is in the key.
const NAME: &str = "pipetree";

const HOW_TO_MAKE_ONE: &str = "make a key with `(umask 077; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
    -nodes -days 3650 -subj /CN=pipetree -addext subjectAltName=DNS:pipetree -addext basicConstraints=critical,CA:FALSE \
    -keyout - > cluster.pem)`, copy it to each machine, and set PIPETREE_CLUSTER_KEY to its path for each process";

#[derive(Clone)]
pub struct Key(Vec<u8>);

fn unusable(cause: &tonic::transport::Error) -> Error {
    Error::config(format!("{VARIABLE} names no certificate with its private key: {}", crate::text::cause_of(cause)))
        .with_help(HOW_TO_MAKE_ONE)
}

impl Key {
    /// `None` if the variable is not set.
    pub fn of_this_process() -> Result<Option<Self>> {
        let Some(path) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) else { return Ok(None) };
        // The variable is not quoted, as it may hold the key itself by mistake.
        let unreadable = |cause| Error::config(format!("the file that {VARIABLE} names cannot be read: {cause}"));
        let key = Self(std::fs::read(path).map_err(|cause| unreadable(cause).with_help(HOW_TO_MAKE_ONE))?);
        Server::builder().tls_config(key.for_server()).map_err(|cause| unusable(&cause))?;
        Ok(Some(key))
    }

    fn for_server(&self) -> ServerTlsConfig {
        ServerTlsConfig::new()
            .identity(Identity::from_pem(&self.0, &self.0))
            .client_ca_root(Certificate::from_pem(&self.0))
    }

    pub fn secure(&self, endpoint: Endpoint) -> Result<Endpoint> {
        let own = ClientTlsConfig::new().identity(Identity::from_pem(&self.0, &self.0));
        let config = own.ca_certificate(Certificate::from_pem(&self.0)).domain_name(NAME);
        endpoint.tls_config(config).map_err(|cause| unusable(&cause))
    }
}

/// A server for this address. Beyond loopback it needs a key, as whoever reaches it can use all that executors can.
pub fn server_on(host: IpAddr) -> Result<Server> {
    let server = create_grpc_server(&GrpcServerConfig::default());
    match Key::of_this_process()? {
        Some(key) => server.tls_config(key.for_server()).map_err(|cause| unusable(&cause)),
        None if host.to_canonical().is_loopback() => Ok(server),
        None => Err(Error::config(format!("other machines can reach {host}, and {VARIABLE} is not set"))
            .with_help(HOW_TO_MAKE_ONE)),
    }
}
