//! Posts a document to a webhook. Its URL is a secret, and is never shown.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use rowgate_constraints::problem::{Problem, Result};
use ureq::http::{Response, StatusCode, header};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::interrupt;

const TIMEOUT: Duration = Duration::from_secs(5);
/// For a server that asks for fewer requests, but does not say for how long.
const DEFAULT_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_secs(60);

pub struct Webhook {
    pub url: String,
    /// The name that its messages give the project.
    pub project: String,
}

impl Webhook {
    pub fn post(&self, json: &str) -> Result<()> {
        let agent = agent();
        let send = || {
            agent
                .post(&self.url)
                .content_type("application/json")
                .send(json)
        };
        let mut answer = send();
        if let Some(delay) = answer.as_ref().ok().and_then(delay_before_retry) {
            let started = Instant::now();
            while started.elapsed() < delay && !interrupt::is_requested() {
                std::thread::sleep(Duration::from_millis(50));
            }
            answer = send();
        }
        let cause = match answer {
            Ok(response) if response.status().is_success() => return Ok(()),
            Ok(response) => format!("the server answered {}", response.status().as_u16()),
            Err(error) => cause_of(&error),
        };
        Err(Problem::new(format!(
            "the notification was not sent: {cause}"
        )))
    }
}

fn agent() -> Agent {
    // This fails only if a provider is installed already.
    #[expect(
        deprecated,
        reason = "it lacks only post-quantum key exchange, and is much quicker to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // These are the system's, or those of SSL_CERT_FILE and SSL_CERT_DIR. Mozilla's are trusted too,
    // since a small container has none.
    let own = rustls_native_certs::load_native_certs().certs;
    let roots = own.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    let roots = RootCerts::from(roots.map(|root| Certificate::from_der(root).to_owned()));
    Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(roots).build())
        .timeout_global(Some(TIMEOUT))
        .http_status_as_error(false)
        // A redirect would turn the post into a GET, and lose it without a word.
        .max_redirects(0)
        .build()
        .new_agent()
}

/// `None` unless the server has had too many requests, and will take another soon.
fn delay_before_retry(response: &Response<Body>) -> Option<Duration> {
    if response.status() != StatusCode::TOO_MANY_REQUESTS {
        return None;
    }
    let asked = response.headers().get(header::RETRY_AFTER);
    let delay = asked.and_then(|asked| parse_delay(asked.to_str().ok()?));
    Some(delay.unwrap_or(DEFAULT_DELAY)).filter(|delay| *delay <= MAX_DELAY)
}

/// Reads a number of seconds, or the date to wait for.
fn parse_delay(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let until = DateTime::parse_from_rfc2822(text).ok()?;
    Some((until.to_utc() - Utc::now()).to_std().unwrap_or_default())
}

/// The library's own words may quote the URL.
fn cause_of(error: &ureq::Error) -> String {
    match error {
        ureq::Error::Timeout(_) => format!("there was no answer in {} seconds", TIMEOUT.as_secs()),
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
            "its address is not an http or https URL".to_owned()
        }
        ureq::Error::Io(error) => match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(_)) => {
                "the server's certificate is not trusted; name its authority in SSL_CERT_FILE"
                    .to_owned()
            }
            _ => format!("the connection failed ({})", error.kind()),
        },
        _ => "the connection failed".to_owned(),
    }
}
