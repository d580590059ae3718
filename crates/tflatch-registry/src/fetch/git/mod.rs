//! Git sources, through the `git` program.
//!
//! Git connects by itself, so it is pinned to allowed IP addresses, follows no redirect,
//! and has none of the server's settings or credentials.

mod program;

use std::fs;
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use tflatch_catalog::registry::Code;
use tflatch_http::{ErrorKind, Url, UrlExt};

use super::address::Repository;
use super::web::connection_failure;
use super::{FetchJob, IDLE_LIMIT};
use crate::failure::{Because, Result};
use crate::scratch::{Blob, unwritable};

const REFS_PATH: &str = "/info/refs";
const REFS_QUERY: &str = "service=git-upload-pack";
/// Older releases ignore `http.curloptResolve`, and would look the name up again.
const OLDEST: (u32, u32) = (2, 37);
/// For a name that only a proxy resolves. Without the proxy, it leads nowhere.
const UNROUTABLE: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 0));

struct Git<'a> {
    job: &'a FetchJob<'a>,
    folder: &'a Path,
    settings: Vec<(&'static str, String)>,
}

impl FetchJob<'_> {
    /// The files of one commit, as a tar archive.
    pub(super) fn repository(&self, repository: &Repository, subdir: Option<&str>) -> Result<Blob> {
        let folder = self.fetcher.scratch.folder()?;
        let mut git = Git {
            job: self,
            folder: folder.path(),
            settings: Vec::new(),
        };
        let url = git.pin_url(&repository.url)?;
        git.check_release()?;
        git.run(&["init", "--bare", "--template=", "--quiet"])?;
        let commit = git.fetch(&url, repository.reference.as_deref().unwrap_or("HEAD"))?;
        git.refuse_submodules(&commit, subdir.unwrap_or_default())?;
        // A clone has every file as it was committed, and so must this.
        let info = folder.path().join("info");
        fs::create_dir_all(&info)
            .and_then(|()| fs::write(info.join("attributes"), "* -export-ignore -export-subst\n"))
            .map_err(unwritable)?;
        Blob::of(git.run(&["archive", "--format=tar", &commit])?)
    }
}

impl Git<'_> {
    /// The URL to give git, with the settings that keep it there.
    fn pin_url(&mut self, url: &Url) -> Result<String> {
        let addresses =
            |url: &str| tflatch_http::addresses(&self.job.fetcher.network.renewed(IDLE_LIMIT), url);
        if url.scheme() == "git" {
            let addresses = addresses(&format!("http://{}", url.host_and_port()));
            let addresses = addresses.map_err(|error| connection_failure(&error))?;
            let address = addresses.iter().min().copied().unwrap_or(UNROUTABLE);
            let port = url.port().unwrap_or(9418);
            self.settings
                .push(("protocol.git.allow", "always".to_owned()));
            return Ok(format!("git://{}:{port}{}", bracketed(address), url.path()));
        }
        let mut first = url.clone();
        first.set_path(&format!("{}{REFS_PATH}", url.path().trim_end_matches('/')));
        first.set_query(Some(REFS_QUERY));
        let (_, last, headers) = self.job.get(first.clone(), first.as_str())?;
        let origin = last.origin().ascii_serialization();
        let path = last.path().strip_suffix(REFS_PATH);
        let path = path
            .filter(|_| last.query() == Some(REFS_QUERY))
            .ok_or_else(|| {
                Code::SourceDenied
                    .because("it redirects away from the repository, as to a sign-in page")
            })?;
        let addresses = match addresses(&origin) {
            Err(error) if error.kind() == ErrorKind::Dns => vec![UNROUTABLE],
            found => found.map_err(|error| connection_failure(&error))?,
        };
        let addresses: Vec<_> = addresses.into_iter().map(bracketed).collect();
        if let Some(domain) = last.domain() {
            let pin = format!("{domain}:{}:{}", last.tcp_port(), addresses.join(","));
            self.settings.push(("http.curloptResolve", pin));
        }
        self.settings.extend([
            ("protocol.http.allow", "always".to_owned()),
            ("protocol.https.allow", "always".to_owned()),
            ("http.followRedirects", "false".to_owned()),
            ("http.lowSpeedLimit", "1".to_owned()),
            ("http.lowSpeedTime", IDLE_LIMIT.as_secs().to_string()),
        ]);
        for (name, value) in headers {
            (self.settings).push(("http.extraHeader", format!("{name}: {value}")));
        }
        Ok(format!("{origin}{path}"))
    }

    fn check_release(&self) -> Result<()> {
        let text = self.output(&["version"])?;
        let mut numbers = text.split([' ', '.']).filter_map(|word| word.parse().ok());
        if numbers.next().zip(numbers.next()) < Some(OLDEST) {
            return Err(Code::SourceUnsupported
                .because(format!("the registry has {text}, which cannot be pinned to one IP address"))
                .with_fix("install git 2.37 or later beside the registry, or upload the archive as a file"));
        }
        Ok(())
    }

    /// The id of the commit.
    fn fetch(&self, url: &str, reference: &str) -> Result<String> {
        let shallow = self.run(&[
            "fetch",
            "--quiet",
            "--depth=1",
            "--no-tags",
            "--",
            url,
            reference,
        ]);
        let name = match shallow {
            Ok(_) => "FETCH_HEAD",
            // Not every server makes shallow copies, and none knows a commit by a short id.
            Err(failure) if failure.code == Code::SourceFailed => {
                let all = [
                    "+HEAD:refs/default",
                    "+refs/heads/*:refs/heads/*",
                    "+refs/tags/*:refs/tags/*",
                ];
                let (wanted, name) = match reference {
                    "HEAD" => (&all[..1], "refs/default"),
                    _ => (&all[1..], reference),
                };
                self.run(&[&["fetch", "--quiet", "--update-head-ok", "--", url], wanted].concat())?;
                name
            }
            Err(failure) => return Err(failure),
        };
        let found = self.output(&[
            "rev-parse",
            "--verify",
            "--quiet",
            &format!("{name}^{{commit}}"),
        ]);
        found.map_err(|failure| match failure.code {
            Code::SourceFailed => Code::SourceNotFound
                .because(format!(
                    "the repository has no branch, tag or commit `{reference}`"
                ))
                .with_fix("push it, or correct `ref`"),
            _ => failure,
        })
    }

    /// A submodule would be an empty folder, and the module would fail only when it is used.
    fn refuse_submodules(&self, commit: &str, subdir: &str) -> Result<()> {
        let listing = self.output(&["ls-tree", "-r", "-d", "-z", commit])?;
        let links = listing
            .split('\0')
            .filter(|entry| entry.starts_with("160000 "));
        let mut paths = links.filter_map(|entry| Some(entry.split_once('\t')?.1));
        match paths.find(|path| Path::new(path).starts_with(subdir.trim_matches('/'))) {
            Some(path) => Err(Code::SourceUnsupported
                .because(format!(
                    "`{path}` is a git submodule, and those are not fetched"
                ))
                .with_fix("run `tflatch publish` in a checkout that has its submodules")),
            None => Ok(()),
        }
    }
}

fn bracketed(address: IpAddr) -> String {
    match address {
        IpAddr::V4(four) => four.to_string(),
        IpAddr::V6(six) => format!("[{six}]"),
    }
}
