//! `tflatch publish`.

use std::collections::BTreeMap;
use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use tflatch_http::Environment;
use tflatch_registry_api::Refusal;
use tflatch_registry_api::publish::{
    Client, Error, PackedModule, Published, Reason, Release, Target, find_token,
};
use tflatch_registry_api::wire::ModuleUpload;
use tflatch_report::{count, list, parse_duration, printable};

use crate::console::{self, warning};
use crate::exit::Exit;

/// Publish a module or a provider to tflatch-registry or Terralist
///
/// It authenticates with the API key in `TFLATCH_REGISTRY_KEY`. If that is not set, it uses
/// Terraform's token for the registry's host.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tflatch publish module registry.example.com/acme/network/aws 1.2.0
  tflatch publish provider registry.example.com/acme/widget 1.2.0 dist")]
pub(crate) struct Args {
    #[command(subcommand)]
    artifact: Artifact,
    /// Have the registry fetch this archive, repository or release folder, instead of uploading files
    #[arg(long, global = true, value_name = "URL")]
    from_url: Option<String>,
    /// A header for the --from-url request, and the environment variable that holds its value, as in
    /// `Authorization=SOURCE_TOKEN`
    #[arg(
        long,
        global = true,
        value_name = "NAME=VARIABLE",
        requires = "from_url"
    )]
    header_env: Vec<String>,
    /// List the files that would be uploaded, and upload nothing
    #[arg(long, global = true, conflicts_with = "from_url")]
    dry_run: bool,
    /// The time limit for the upload
    #[arg(long, global = true, value_name = "DURATION", default_value = "30m")]
    #[arg(value_parser = parse_timeout)]
    timeout: Duration,
}

#[derive(clap::Subcommand)]
enum Artifact {
    /// Pack a module's folder and upload it, with the key in `TFLATCH_REGISTRY_KEY`
    #[command(after_help = "\
Examples:
  tflatch publish module registry.example.com/acme/network/aws 1.2.0
  tflatch publish module registry.example.com/acme/network/aws 1.2.0 modules/network --dry-run")]
    Module {
        /// HOST/NAMESPACE/NAME/SYSTEM, as in a module's source. Start with `http://` if the registry has no TLS
        address: String,
        /// The version, such as 1.2.0 or v1.2.0
        version: String,
        /// The module's folder
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Include this file even though it holds a key or a credential. The path is relative to the
        /// module's folder
        #[arg(long, value_name = "PATH")]
        allow_secret: Vec<PathBuf>,
    },
    /// Upload a provider's archives, checksums and signature, with the key in `TFLATCH_REGISTRY_KEY`
    #[command(after_help = "\
Example:
  tflatch publish provider registry.example.com/acme/widget 1.2.0 dist")]
    Provider {
        /// HOST/NAMESPACE/NAME, as in a provider's source
        address: String,
        /// The version, such as 1.2.0 or v1.2.0
        version: String,
        /// The folder that holds the release
        #[arg(default_value = "dist")]
        path: PathBuf,
        /// A plugin protocol version that the provider supports [default: those in its manifest, or 5.0]
        #[arg(long, value_name = "VERSION")]
        protocol: Vec<String>,
    },
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let headers = headers(&args.header_env)?;
    match &args.artifact {
        Artifact::Module {
            address,
            version,
            path,
            allow_secret,
        } => {
            let target = Target::module(address, version)?;
            if let Some(download_url) = args.from_url.clone() {
                let upload = ModuleUpload {
                    download_url,
                    headers,
                };
                return args.send(&target, |client| client.fetch(&target, &upload));
            }
            let module = PackedModule::of(path, allow_secret)?;
            describe(&module, args.dry_run)?;
            if args.dry_run {
                return show(&module.files);
            }
            args.send(&target, |client| client.module(&target, &module))
        }
        Artifact::Provider {
            address,
            version,
            path,
            protocol,
        } => {
            let target = Target::provider(address, version)?;
            let release = Release::find(path, &target, protocol)?;
            if args.dry_run {
                return show(&release.files());
            }
            args.send(&target, |client| match &args.from_url {
                Some(url) => client.fetch(&target, &release.at(url, headers)),
                None => client.provider(&target, &release),
            })
        }
    }
}

impl Args {
    fn send(
        &self,
        target: &Target,
        upload: impl FnOnce(&Client) -> Result<Published, Error>,
    ) -> anyhow::Result<Exit> {
        let token = find_token(&target.host)?;
        let style = ProgressStyle::with_template("{msg} {bar:30} {bytes}/{total_bytes}")?;
        let bar = ProgressBar::no_length().with_style(style);
        let progress = |sent, total| {
            bar.set_message(if sent < total { "sending" } else { "waiting" });
            bar.set_length(total);
            bar.set_position(sent);
        };
        let client = Client::new(Environment::current(), token, self.timeout, &progress);
        let outcome = upload(&client);
        bar.finish_and_clear();
        let published = match outcome {
            Err(Error::Refused { status, refusal }) => {
                report(target, status, &refusal);
                return Ok(Exit::Failure);
            }
            outcome => outcome?,
        };
        published.warnings.iter().for_each(|it| warning(it));
        if published.unchanged {
            writeln!(io::stdout(), "{target} has this content already")?;
        } else {
            writeln!(io::stdout(), "published {target}")?;
        }
        Ok(Exit::Clean)
    }
}

/// Says what was left out. A dry run names all that git ignores.
fn describe(module: &PackedModule, in_full: bool) -> io::Result<()> {
    let left_out = match list(module.left_out.keys()) {
        paths if paths.is_empty() => paths,
        paths => format!(", and left out {}", printable(&paths)),
    };
    let packed = count(module.files.len(), "file");
    writeln!(io::stderr(), "packed {packed}{left_out}")?;
    let mut ignored = Vec::new();
    for (path, reason) in &module.left_out {
        match reason {
            Reason::Name => {}
            Reason::Git => ignored.push(path.as_str()),
            Reason::Secret(found) => warning(&format!("left out {path}, as it {found}")),
        }
    }
    if !ignored.is_empty() {
        let paths = if in_full {
            ignored.join(", ")
        } else {
            list(ignored)
        };
        let next_step = "to pack one, add the line `!PATH` to .terraformignore";
        writeln!(
            io::stderr(),
            "note: git ignores {}; {next_step}",
            printable(&paths)
        )?;
    }
    module.warnings.iter().for_each(|it| warning(it));
    Ok(())
}

/// A limit of zero would expire before connecting, and look like a network failure.
fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let limit = Some(parse_duration(text)?).filter(|limit| !limit.is_zero());
    limit.ok_or("the limit must be more than 0; write a time such as 90s, 45m or 2h")
}

/// Values come from environment variables, because any user can read a command line.
fn headers(pairs: &[String]) -> anyhow::Result<BTreeMap<String, String>> {
    let header = |pair: &String| {
        let (name, variable) = (pair.split_once('='))
            .context("a --header-env has no `=`; write it as NAME=VARIABLE")?;
        let value = env::var(variable).ok().with_context(|| {
            format!("the variable for the header {name} is not set; give its name, not its value")
        })?;
        Ok((name.to_owned(), value))
    };
    pairs.iter().map(header).collect()
}

fn show(files: &[String]) -> anyhow::Result<Exit> {
    let mut out = io::stdout().lock();
    for file in files {
        writeln!(out, "{}", printable(file))?;
    }
    Ok(Exit::Clean)
}

fn report(target: &Target, status: u16, refusal: &Refusal) {
    let code = match refusal.code.as_str() {
        "" => String::new(),
        code => format!("[{code}]"),
    };
    console::error(&code, &refusal.errors.join("; "));
    let facts = [
        ("upload", &format!("{target}, refused with {status}")),
        ("step", &refusal.step),
        ("identity", &refusal.identity),
        ("request", &refusal.request_id),
        ("help", &refusal.fix),
    ];
    for (name, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
        console::print(&format!("{name:>10}: {value}\n"));
    }
}
