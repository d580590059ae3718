//! Fixes: the edits that rules offer, and the passes that apply them.
//!
//! Every edit splices bytes at a span, so comments, layout and line ends stay as they were. A
//! builder returns `Err(Some(reason))` when a user would expect a fix that it must refuse, and
//! `Err(None)` when there is nothing to offer.

mod deferred;
mod exec;
mod layout;
mod plugin;
mod settle;
mod spelling;
mod storage;

use tflatch_report::Fix;

pub(crate) use deferred::{from_managed_cluster, through_local};
pub(crate) use exec::{complete_plugin, remove_credential, to_v1beta1, token_to_exec};
pub use plugin::Plugin;
pub use settle::{Applied, Settled, settle};
pub(crate) use storage::to_storage_account_id;

type Refusal = Option<String>;
type Offer = Result<Fix, Refusal>;

fn refuse<T>(reason: impl Into<String>) -> Result<T, Refusal> {
    Err(Some(reason.into()))
}
