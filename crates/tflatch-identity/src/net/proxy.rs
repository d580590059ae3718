//! Which proxy a Go program would use, and how to get through it.

use std::io::{self, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ipnet::IpNet;

use super::Url;
use crate::{Cause, Error, Machine, Origin, Result, Setting};

/// The way to a server.
#[derive(Clone, Debug, Default)]
pub(crate) enum Via {
    /// What `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` say.
    #[default]
    Environment,
    /// This proxy for every host. Neither `NO_PROXY` nor loopback is exempt.
    Proxy(Setting),
    /// This proxy, except for loopback and the hosts in a list like `NO_PROXY`.
    ProxyExcept(Option<Setting>, Option<Setting>),
    /// A metadata service, which no proxy can reach and which answers at once or never.
    Local,
}

pub(crate) struct Proxy {
    pub(crate) url: Url,
    pub(crate) origin: Origin,
}

impl Via {
    pub(crate) fn proxy_for(&self, target: &Url, machine: &Machine) -> Result<Option<Proxy>> {
        let unless_exempt = |proxy: Option<&Setting>, exempt: Option<&Setting>| {
            let names = if target.is_https() {
                ["HTTPS_PROXY", "https_proxy"]
            } else {
                ["HTTP_PROXY", "http_proxy"]
            };
            let exempt = exempt
                .cloned()
                .or_else(|| machine.first_var(&["NO_PROXY", "no_proxy"]));
            let list = exempt.as_ref().and_then(Setting::text).unwrap_or_default();
            let direct =
                target.is_loopback() || list.split(',').any(|entry| exempts(entry, target));
            proxy
                .cloned()
                .or_else(|| machine.first_var(&names))
                .filter(|_| !direct)
        };
        let setting = match self {
            Self::Environment => unless_exempt(None, None),
            Self::ProxyExcept(proxy, exempt) => unless_exempt(proxy.as_ref(), exempt.as_ref()),
            Self::Proxy(setting) => Some(setting.clone()),
            Self::Local => None,
        };
        setting.map(Proxy::parse).transpose()
    }
}

/// Whether one entry of `NO_PROXY` covers the target.
fn exempts(entry: &str, target: &Url) -> bool {
    let entry = entry.trim().to_ascii_lowercase();
    if let Ok(range) = entry.parse::<IpNet>() {
        return target.ip().is_some_and(|ip| range.contains(&ip));
    }
    let (host, port) = match entry.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.starts_with('[') => (host, Some(port)),
        _ => (entry.as_str(), None),
    };
    let host = host.trim_matches(['[', ']']);
    let matches_host = match (host, target.ip()) {
        ("", _) => false,
        ("*", _) => true,
        (_, Some(ip)) => host.parse() == Ok(ip),
        _ if host.starts_with('.') || host.starts_with("*.") => {
            target.host.ends_with(host.trim_start_matches('*'))
        }
        _ => target.host == host || target.host.ends_with(&format!(".{host}")),
    };
    matches_host && port.is_none_or(|port| port.parse() == Ok(target.port))
}

impl Proxy {
    fn parse(setting: Setting) -> Result<Self> {
        let text = setting.require()?;
        let url = if text.contains("://") {
            Url::parse(text)
        } else {
            Url::parse(&format!("http://{text}"))
        };
        let url =
            url.map_err(|error| Cause::Proxy.error(format!("{}: {error}", setting.origin)))?;
        Ok(Self {
            url,
            origin: setting.origin,
        })
    }

    pub(super) fn failure(&self, what: impl std::fmt::Display) -> Error {
        Cause::Proxy.error(format!(
            "the proxy {}, set by {}, {what}",
            self.url, self.origin
        ))
    }

    pub(super) fn is_socks(&self) -> bool {
        self.url.scheme.starts_with("socks")
    }

    /// The header line that logs in to the proxy, or nothing.
    fn login(&self) -> String {
        let encoded =
            |(name, password): &(String, String)| STANDARD.encode(format!("{name}:{password}"));
        self.url
            .user
            .as_ref()
            .map(|user| format!("Proxy-Authorization: Basic {}\r\n", encoded(user)))
            .unwrap_or_default()
    }

    /// Plain HTTP is handed to the proxy to forward, as many allow tunnels only to port 443.
    pub(super) fn forwarding<S>(&self, stream: S, target: &Url) -> Forwarding<S> {
        Forwarding {
            stream,
            server: format!("http://{}", target.authority()),
            login: self.login(),
            is_new_request: true,
        }
    }

    /// Asks the proxy for a tunnel to the target.
    pub(super) fn tunnel(&self, stream: &mut (impl Read + Write), target: &Url) -> Result<()> {
        let refusal = if self.is_socks() {
            self.socks(stream, target)
        } else {
            self.connect(stream, target)
        };
        match refusal {
            Ok(None) => Ok(()),
            Ok(Some(answer)) => Err(self.failure(format!(
                "answered {answer} for {target}; the server never saw the request"
            ))),
            Err(error) => Err(self.failure(format!(
                "opened no tunnel to {target}: {}",
                super::dial::describe(&error)
            ))),
        }
    }

    fn connect(
        &self,
        stream: &mut (impl Read + Write),
        target: &Url,
    ) -> io::Result<Option<String>> {
        let (to, login) = (target.authority(), self.login());
        stream
            .write_all(format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{login}\r\n").as_bytes())?;
        // A byte at a time, as what follows the head belongs to the tunnel.
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && head.len() < 16 << 10 {
            head.extend(read::<1>(stream)?);
        }
        let status = head
            .split(|&byte| byte == b' ')
            .nth(1)
            .and_then(|word| word.get(..3));
        match status.map(ureq::http::StatusCode::from_bytes) {
            Some(Ok(status)) => Ok((!status.is_success()).then(|| status.to_string())),
            _ => Err(io::Error::other("it does not speak HTTP")),
        }
    }

    /// RFC 1928, with the password method of RFC 1929.
    fn socks(&self, stream: &mut (impl Read + Write), target: &Url) -> io::Result<Option<String>> {
        let counted = |text: &str| {
            let length =
                u8::try_from(text.len()).map_err(|_| io::Error::other("a name is too long"))?;
            io::Result::Ok([&[length], text.as_bytes()].concat())
        };
        stream.write_all(if self.url.user.is_some() {
            &[5, 2, 0, 2]
        } else {
            &[5, 1, 0]
        })?;
        let admitted = match (read(stream)?, &self.url.user) {
            ([5, 0], _) => true,
            ([5, 2], Some((name, password))) => {
                stream.write_all(&[vec![1], counted(name)?, counted(password)?].concat())?;
                read::<2>(stream)?[1] == 0
            }
            _ => false,
        };
        if !admitted {
            return Ok(Some("with a refusal to log in".to_owned()));
        }
        let port = target.port.to_be_bytes().to_vec();
        stream.write_all(&[vec![5, 1, 0, 3], counted(&target.host)?, port].concat())?;
        let bound_address = match read(stream)? {
            [_, 0, _, 1] => 4,
            [_, 0, _, 4] => 16,
            [_, 0, _, _] => usize::from(read::<1>(stream)?[0]),
            [_, code, _, _] => return Ok(Some(format!("SOCKS error {code}"))),
        };
        stream.read_exact(&mut vec![0; bound_address + 2])?;
        Ok(None)
    }
}

/// Puts the whole URL in the first line of each request.
pub(super) struct Forwarding<S> {
    stream: S,
    server: String,
    login: String,
    is_new_request: bool,
}

impl<S: Read> Read for Forwarding<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.is_new_request = true;
        self.stream.read(buffer)
    }
}

impl<S: Write> Write for Forwarding<S> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let after = |wanted| {
            buffer
                .iter()
                .position(|&byte| byte == wanted)
                .map(|at| at + 1)
        };
        match (
            std::mem::take(&mut self.is_new_request),
            after(b' '),
            after(b'\n'),
        ) {
            (true, Some(path), Some(headers)) if path < headers => {
                let parts = [
                    &buffer[..path],
                    self.server.as_bytes(),
                    &buffer[path..headers],
                    self.login.as_bytes(),
                    &buffer[headers..],
                ];
                self.stream
                    .write_all(&parts.concat())
                    .map(|()| buffer.len())
            }
            _ => self.stream.write(buffer),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

fn read<const N: usize>(stream: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (list, target, direct) in [
            ("", "https://127.0.0.1:8443", true),
            ("*", "https://api.example.test", true),
            ("example.test", "https://api.example.test", true),
            ("example.test", "https://example.test", true),
            ("example.test", "https://badexample.test", false),
            (".example.test", "https://example.test", false),
            ("*.example.test", "https://API.example.test", true),
            ("a, example.test:8443", "https://example.test", false),
            ("a, example.test:443", "https://example.test", true),
            ("192.0.2.0/24", "https://192.0.2.7", true),
            ("192.0.2.8", "https://192.0.2.7", false),
            ("2.7", "https://192.0.2.7", false),
            ("2001:db8::1", "https://[2001:db8::1]", true),
        ] {
            let machine = Machine::default()
                .with_var("https_proxy", "proxy.test:3128")
                .with_var("NO_PROXY", list);
            let proxy = Via::Environment
                .proxy_for(&Url::parse(target).unwrap(), &machine)
                .unwrap();
            assert_eq!(proxy.is_none(), direct, "{list} for {target}");
        }
    }
}
