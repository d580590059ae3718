//! Removes the relays that a killed tflatch left behind.

use jiff::Timestamp;
use tflatch_access::AccessMap;
use tflatch_auth::kubernetes::Api;
use tflatch_config::Evaluator;
use tflatch_project::{LoadOptions, find_state};

use crate::cluster::{Cluster, provider_route};
use crate::records::{ClusterSource, Record, Records, RelayStatus};
use crate::relay::remove_job;
use crate::{Error, Result};

/// Removes each relay whose tflatch has exited, as the iterator advances, and says what became of
/// it. `options` load the root of a relay whose cluster came from a provider.
pub fn reap(records: &Records, options: &LoadOptions) -> impl Iterator<Item = Result<String>> {
    let found = records.list(Timestamp::now()).into_iter();
    let unused = found.filter(|found| !matches!(found, Ok((_, RelayStatus::InUse))));
    unused.map(|found| {
        let (record, status) = found?;
        let Record {
            job,
            namespace,
            deadline,
            ..
        } = &record;
        let remove = || remove_job(&reconnect(&record, options)?, namespace, job);
        let was_running = status == RelayStatus::Abandoned
            && remove().map_err(|error| {
                error.context(format_args!(
                "cannot remove the relay {namespace}/{job}, which ends by itself by {deadline:.0}"
            ))
            })?;
        records.forget(job)?;
        Ok(if was_running {
            format!("removed the relay {namespace}/{job}")
        } else {
            format!("the relay {namespace}/{job} had ended already")
        })
    })
}

fn reconnect(record: &Record, options: &LoadOptions) -> Result<Api> {
    let failure = |message: String| Error::settings(message, "delete the Job with kubectl");
    let unloaded = |error: tflatch_project::Error| failure(error.to_string());
    let Cluster { api, .. } = match &record.source {
        ClusterSource::Kubeconfig { files, context } => Cluster::of_context(files, Some(context))?,
        ClusterSource::Pod => Cluster::of_pod()?,
        ClusterSource::Provider { folder, provider } => {
            let root = options.root(folder, None).map_err(unloaded)?;
            let state = find_state(&root, None, options.tool, &[]).map_err(unloaded)?;
            let evaluator = Evaluator::new(&root);
            let map = AccessMap::new(&evaluator);
            let route = provider_route(&map, Some(provider)).ok().flatten();
            let route = route
                .ok_or_else(|| failure(format!("{provider} is no longer in the configuration")))?;
            Cluster::of_provider(&map, route, state.objects())?
        }
    };
    // Another cluster would say that there is no such Job, and the record would be lost.
    let (before, now) = (&record.server, api.server());
    if *before != now {
        return Err(failure(format!(
            "it is on {before}, and its settings now lead to {now}"
        )));
    }
    Ok(api)
}
