//! Works out the `-target` list that does what OpenTofu's `-exclude` does, since Terraform has no
//! such flag, and the lists of the stages that have to be applied before the rest.
//!
//! [`select`] and [`stages`] read an access map and a state, and do no I/O.

mod address;
mod arguments;
mod cover;
mod excluded;
mod inventory;
mod keys;
mod moves;
mod stages;
mod unreachable;

use tflatch_access::AccessMap;
use tflatch_config::{Plan, Root};
use tflatch_report::{Skipped, printable, shell_word, slashed};

use address::Address;
pub use arguments::{arguments, refuse_matching_files, safety_flags};
use excluded::{Excluded, Exclusion};
use inventory::Inventory;
pub use moves::after_moves;
pub use stages::{Protected, Stage, protected, stages};
pub use unreachable::Connectivity;

/// An address that matches nothing. With no `-target` at all, a run would cover everything.
const NOTHING: &str = "tflatch_nothing.nothing";

/// The exclusion that stands for all that is behind a firewall that blocks the runner.
pub const UNREACHABLE: &str = "unreachable";

/// The flag that a selection's addresses are for.
#[derive(Clone, Copy, Debug, Default, derive_more::Display)]
pub enum Flag {
    /// `-target`, which names what is kept.
    #[default]
    #[display("-target")]
    Target,
    /// OpenTofu's `-exclude`.
    #[display("-exclude")]
    Exclude,
}

/// What to run, and what that leaves out. No address in it contains white space.
#[derive(Debug, Default)]
pub struct Selection {
    /// The addresses for the [`Flag`]. `-target` always has one, which matches nothing if
    /// nothing is left.
    pub addresses: Vec<String>,
    /// What is left out: first what was asked for, then what follows from it.
    pub left_out: Vec<LeftOut>,
    /// What could not be determined, and what was done about it.
    pub warnings: Vec<String>,
}

impl Selection {
    /// A line for each object that is left out and for each warning, safe to print.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let left_out = self.left_out.iter().map(|one| format!("left out: {one}"));
        let warnings = self.warnings.iter().map(|one| format!("warning: {one}"));
        left_out.chain(warnings).map(|line| printable(&line).into())
    }
}

/// One thing that the run will not touch.
#[derive(Debug, derive_more::Display)]
#[display("{address} {reason}")]
pub struct LeftOut {
    /// Its address.
    pub address: String,
    /// Why, as the rest of a sentence that starts with the address.
    pub reason: String,
}

/// Why there is no list.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The root module's folder holds no configuration.
    #[error("found no Terraform or OpenTofu files in {0}; give the root module's folder")]
    NoFiles(String),
    /// An argument is a glob that matches a file.
    #[error("a shell could expand {0} to the file ./{1}; rename or remove that file")]
    MatchingFile(String, String),
    /// A file was not read. It may depend on an exclusion, and would bring that back into the run.
    #[error("{0}")]
    Skipped(Skipped),
    /// The same goes for a part of a Terragrunt unit.
    #[error(
        "{location}: the Terragrunt unit is not read in full, as {reason}; name the targets by hand"
    )]
    PartialUnit {
        /// The file and line.
        location: String,
        /// What was not read.
        reason: String,
    },
    /// Without the state, objects that are only there are missed, and an excluded one may be destroyed.
    #[error(
        "no state was read: {reason}; make `{program} state pull` work here, or give its output to `tflatch targets` with --state"
    )]
    NoState {
        /// Why it was not read.
        reason: String,
        /// The program that can read it.
        program: &'static str,
    },
    /// An exclusion is not an address.
    #[error(
        "`{}` is not an address; write one like aws_vpc.main, module.app or 'aws_subnet.zone[\"a\"]', with those quotes for the shell",
        printable(.0)
    )]
    Malformed(String),
    /// An exclusion names nothing.
    #[error("there is no `{address}` in the configuration or the state; {}", hint(.closest.as_deref()))]
    Unknown {
        /// What was given.
        address: String,
        /// What it may be a typo for.
        closest: Option<String>,
    },
    /// An address in the state cannot be read, so its object could be neither listed nor left out.
    #[error(
        "the state holds `{}`, which is not an address; make it again with `terraform state pull`",
        printable(.0)
    )]
    State(String),
    /// A block or a module has to be taken instance by instance, and its keys are not known.
    #[error(
        "the instance keys of {address} are not known, so it cannot be left out in part: {cause}; {step}, or leave all of it out with --exclude {}",
        shell_word(.address)
    )]
    UnknownKeys {
        /// The block or the module.
        address: String,
        /// What its keys depend on.
        cause: String,
        /// What would make them known.
        step: &'static str,
    },
    /// An exclusion reaches into a module whose files were not read.
    #[error(
        "{0} is not fetched, so it is not known how much of it has to be left out; run `terraform init`, or leave all of it out with --exclude {0}"
    )]
    Unfetched(String),
    /// Terraform refuses a `-target` list that does not cover a pending move.
    #[error(
        "{from} is moving to {to}, and Terraform refuses any -target list that leaves a move out; record it first with `terraform state mv {} {}`",
        shell_word(.from), shell_word(.to)
    )]
    Moving {
        /// The address in the state.
        from: String,
        /// The address in the configuration.
        to: String,
    },
}

/// Whether the instance at one address is, or is in, what another address names.
pub fn is_within(instance: &str, address: &str) -> bool {
    let both = Address::parse(address.trim()).zip(Address::parse(instance));
    both.is_some_and(|(outer, inner)| outer.contains(&inner))
}

fn hint(closest: Option<&str>) -> String {
    closest.map_or_else(
        || "`terraform state list` shows the addresses".into(),
        |closest| format!("did you mean `{closest}`?"),
    )
}

/// The fewest addresses with which `flag` covers all but the `exclusions` and what depends on them.
///
/// An exclusion is an address or [`UNREACHABLE`], which is judged by `connectivity`. `state` is
/// `None` if nothing has been applied, or the reason why it could not be read.
pub fn select(
    map: &AccessMap,
    state: Result<Option<&Plan>, &str>,
    connectivity: &Connectivity,
    exclusions: &[String],
    flag: Flag,
) -> Result<Selection, Error> {
    require_all_files(map.root)?;
    let state = state.map_err(|reason| Error::NoState {
        reason: reason.into(),
        program: if map.root.is_unit {
            "terragrunt"
        } else {
            "terraform"
        },
    })?;
    let inventory = Inventory::new(map, state)?;
    let mut warnings = Vec::new();
    let (mut resolved, mut named) = (Vec::new(), Vec::new());
    for text in exclusions {
        if text == UNREACHABLE {
            resolved.extend(unreachable::exclusions(
                &inventory,
                state,
                connectivity,
                &mut warnings,
            ));
            continue;
        }
        let address = Address::parse(text.trim()).ok_or_else(|| Error::Malformed(text.clone()))?;
        inventory.require_exists(&address)?;
        named.push(address.clone());
        resolved.push(Exclusion {
            address,
            reason: "is excluded".into(),
        });
    }

    let excluded = Excluded::new(&inventory, resolved);
    excluded.require_modules(&inventory, &named)?;
    let mut addresses = match flag {
        Flag::Target => cover::shortest(&inventory, &excluded)?,
        Flag::Exclude => {
            // `-exclude` cannot leave a move out either.
            cover::orphans_and_moves(&inventory, &excluded)?;
            excluded.for_exclude(&inventory)?
        }
    };
    if addresses.is_empty() && matches!(flag, Flag::Target) {
        warnings.push("nothing is left, so the list matches nothing".into());
        addresses.push(NOTHING.into());
    }
    if state.is_none() {
        warnings.push("found no state, so the list covers the configuration alone".into());
    }
    Ok(Selection {
        addresses,
        left_out: excluded.report(&inventory),
        warnings,
    })
}

fn require_all_files(root: &Root) -> Result<(), Error> {
    if !root.module().exists() {
        return Err(Error::NoFiles(slashed(&root.path)));
    }
    match (root.skipped.first(), root.unresolved_parts.first()) {
        (Some(skipped), _) => Err(Error::Skipped(skipped.clone())),
        (None, Some(gap)) => Err(Error::PartialUnit {
            location: gap.span.to_string(),
            reason: gap.reason.clone(),
        }),
        (None, None) => Ok(()),
    }
}
