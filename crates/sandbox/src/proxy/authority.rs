//! The certificate authority that sandboxes trust. Its key exists only in this process's memory.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use chrono::{Datelike, TimeDelta, Utc};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;

use super::lock;

/// Issues the certificates with which the proxy answers as each host.
pub struct CertificateAuthority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    servers: Mutex<BTreeMap<String, Arc<ServerConfig>>>,
}

static AUTHORITY: LazyLock<Result<CertificateAuthority, rcgen::Error>> = LazyLock::new(|| {
    let mut params = params("Autobots sandbox proxy", Vec::new())?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok(CertificateAuthority {
        issuer: CertifiedIssuer::self_signed(params, KeyPair::generate()?)?,
        servers: Mutex::default(),
    })
});

impl CertificateAuthority {
    pub fn get() -> io::Result<&'static Self> {
        AUTHORITY
            .as_ref()
            .map_err(|reason| io::Error::other(reason.to_string()))
    }

    pub fn pem(&self) -> String {
        self.issuer.pem()
    }

    /// The certificate as a Java key store. The digest at its end is checked only against a
    /// password, and a trust store is given none.
    pub fn java_store(&self) -> Vec<u8> {
        let der = self.issuer.der();
        let [magic, version, entries, trusted] = [0xFEED_FEED_u32, 2, 1, 2].map(u32::to_be_bytes);
        let alias = b"\0\x08autobots";
        let date = [0; 8];
        let kind = b"\0\x05X.509";
        let length = (der.len() as u32).to_be_bytes();
        let parts: [&[u8]; 10] = [
            &magic, &version, &entries, &trusted, alias, &date, kind, &length, der, &[0; 20],
        ];
        parts.concat()
    }

    /// What is needed to answer as this host.
    pub(super) fn server_for(&self, host: &str) -> io::Result<Arc<ServerConfig>> {
        let mut servers = lock(&self.servers);
        if let Some(server) = servers.get(host) {
            return Ok(server.clone());
        }
        let server = Arc::new(self.certify(host).map_err(io::Error::other)?);
        servers.insert(host.to_owned(), server.clone());
        Ok(server)
    }

    fn certify(
        &self,
        host: &str,
    ) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
        let mut params = params("Autobots", vec![host.trim_matches(['[', ']']).to_owned()])?;
        // Python from 3.13 on, and macOS, demand all of these.
        params.is_ca = IsCa::ExplicitNoCa;
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let chain = vec![params.signed_by(&key, &self.issuer)?.der().clone()];
        #[allow(deprecated, reason = "the other end is on this machine")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(config)
    }
}

/// Good for a year, since macOS refuses a certificate that lasts much longer.
fn params(name: &str, hosts: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let in_days = |days| {
        let day = Utc::now() + TimeDelta::days(days);
        rcgen::date_time_ymd(day.year(), day.month() as u8, day.day() as u8)
    };
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (in_days(-2), in_days(365));
    Ok(params)
}
