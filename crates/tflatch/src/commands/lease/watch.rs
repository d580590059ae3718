//! `tflatch lease watch`.

use std::path::PathBuf;

use tflatch_firewall::watch;

use super::rule_left;
use crate::console;
use crate::exit::Exit;
use crate::lease_events::printer;
use crate::lease_flags::WaitFlag;

#[derive(clap::Args)]
pub(super) struct Args {
    lease: String,

    /// The socket of the outer run
    #[arg(long)]
    within: Option<PathBuf>,

    #[command(flatten)]
    wait: WaitFlag,
}

/// Its own streams lead nowhere, so it reports only to an outer run.
pub(super) fn run(
    Args {
        lease,
        within,
        wait,
    }: &Args,
) -> Exit {
    tflatch_os::close_inherited_files();
    let Some(outer) = within
        .as_deref()
        .and_then(|socket| console::join_outer_run(socket).ok())
    else {
        return watch(lease, wait.limit, &|_| (), || ()).map_or(Exit::Own, |()| Exit::Clean);
    };
    let watched = outer.while_watching(lease, || {
        watch(lease, wait.limit, &printer(false), || {
            outer.wait_for_the_end();
        })
    });
    watched.map_or_else(
        |error| {
            outer.fail();
            rule_left(error)
        },
        |()| Exit::Clean,
    )
}
