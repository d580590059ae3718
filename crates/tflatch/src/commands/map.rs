//! `tflatch map`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use serde_json::json;
use tflatch_access::AccessMap;
use tflatch_access::picture::{self, Picture};
use tflatch_config::{Change, Disk, Evaluator, Forecast, Root, Tool};
use tflatch_report::Skipped;

use crate::exit::Exit;
use crate::input::{ConfigurationArgs, Project};

/// Show who connects to what, with which credential, through which gates
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tflatch map envs/prod
  tflatch map --format dot | dot -Tsvg > access.svg
  tflatch map envs/prod --changing aws_eks_cluster.main.tags")]
pub(crate) struct Args {
    /// The folder to search for root modules
    #[arg(default_value = ".")]
    path: PathBuf,

    /// The form of the map
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// Also list the reads that this change would put off to apply: ADDRESS.ARGUMENT for an
    /// update in place, or ADDRESS for a replacement
    #[arg(long, value_name = "CHANGE")]
    changing: Vec<String>,

    /// The settings file [default: the nearest tflatch.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    configuration: ConfigurationArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Mermaid,
    Dot,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let project = Project::open(std::slice::from_ref(&args.path), args.config.as_deref())?;
    let configuration = args
        .configuration
        .open_in(Arc::new(Disk), project.settings.tool, None)?;
    let discovery = project.discover(&configuration.loader)?;
    let roots: Vec<Root> = discovery
        .roots
        .iter()
        .map(|folder| configuration.loader.root(folder, &configuration.inputs))
        .collect();
    for change in &args.changing {
        let is_known = roots.iter().find_map(|root| Change::parse(root, change));
        is_known.with_context(|| format!("--changing {change} names no managed resource; write it like aws_eks_cluster.main.tags"))?;
    }

    let mut picture = Picture::default();
    let mut skipped = discovery.skipped;
    for root in &roots {
        let evaluator = Evaluator::new(root);
        let changes = args
            .changing
            .iter()
            .filter_map(|change| Change::parse(root, change));
        let forecast = Forecast::new(
            &evaluator,
            changes.collect(),
            root.tool.unwrap_or(Tool::Terraform),
        );
        picture.add(
            &AccessMap::new(&evaluator),
            (!args.changing.is_empty()).then_some(&forecast),
        );
        skipped.extend(evaluator.unfinished());
        skipped.extend(
            root.skipped
                .iter()
                .filter(|skipped| !project.excludes(&skipped.file))
                .cloned(),
        );
    }
    skipped.sort();
    skipped.dedup();

    print(&picture, &skipped, args.format)?;
    Ok(if skipped.is_empty() {
        Exit::Clean
    } else {
        Exit::Failure
    })
}

fn print(picture: &Picture, skipped: &[Skipped], format: Format) -> anyhow::Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    match format {
        Format::Text => picture::tree(picture, &mut out)?,
        Format::Mermaid => picture::mermaid(picture, &mut out)?,
        Format::Dot => picture::dot(picture, &mut out)?,
        Format::Json => {
            let document = json!({ "version": 1, "roots": picture.roots, "routes": picture.routes, "skipped": skipped });
            writeln!(out, "{document:#}")?;
        }
    }
    out.flush()?;
    for skipped in skipped {
        writeln!(anstream::stderr(), "skipped: {skipped}")?;
    }
    Ok(())
}
