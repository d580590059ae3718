//! Creates one Job, waits until its pod answers, and deletes it.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use tflatch_auth::Response;
use tflatch_auth::kubernetes::Api;

use super::connection::Connection;
use super::port_forward::PortForward;
use super::progress::{self, Progress};
use crate::manifest::{JOB_PREFIX, OWN_LABEL, PodSettings};
use crate::notices::Notices;
use crate::records::{ClusterSource, Record, Records};
use crate::secret::{Key, random_hex};
use crate::{Cause, Error, Result};

pub(super) const CALL_LIMIT: Duration = Duration::from_secs(20);
/// A cancelled CI job has about ten seconds in all.
const REMOVAL_LIMIT: Duration = Duration::from_secs(5);
/// For a running pod to answer its first port-forward.
const ANSWER_LIMIT: Duration = Duration::from_secs(15);

pub(crate) struct Launcher {
    pub(crate) api: Api,
    pub(crate) needs_websocket: AtomicBool,
    pub(crate) source: ClusterSource,
    pub(crate) namespace: String,
    pub(crate) pod: PodSettings,
    /// Others who may port-forward in the namespace cannot use the relay without it.
    pub(crate) key: Key,
    pub(crate) ttl: Duration,
    /// The deadline of every relay, if they are not renewed.
    pub(crate) end: Option<Timestamp>,
    pub(crate) start_timeout: Duration,
    pub(crate) records: Option<Records>,
    pub(crate) notices: Notices,
}

/// A Job whose pod has answered.
pub(super) struct Launched {
    pub(super) job: String,
    pub(super) pod: String,
    deadline: Timestamp,
    _record: Option<File>,
}

impl Launcher {
    pub(super) fn check_time(&self) -> Result<()> {
        match self.end.filter(|&end| end <= Timestamp::now()) {
            Some(end) => {
                Err(Cause::Expired.error(format!("the tunnel reached its --ttl at {end:.0}")))
            }
            None => Ok(()),
        }
    }

    /// A new relay, and the first connection to it.
    pub(super) fn launch(&self, stop: &AtomicBool) -> Result<(Launched, Connection)> {
        let job = format!("{JOB_PREFIX}{}", random_hex::<5>()?);
        self.check_time()?;
        let deadline = self.end.unwrap_or_else(|| from_now(self.ttl));
        let seconds = deadline
            .duration_since(Timestamp::now())
            .as_secs()
            .unsigned_abs()
            + 1;
        let manifest = self.pod.job(&job, &self.key.fingerprint(), seconds);
        let (namespace, server) = (&self.namespace, self.api.server());
        self.notices
            .progress(format!("starting the relay {namespace}/{job} on {server}"));
        // Written first, so that no kill can leave a Job without one.
        let record = Record::new(&job, namespace, server, self.source.clone(), deadline);
        let held = self.records.as_ref().and_then(|records| {
            let held = records.hold(&record);
            held.inspect_err(|error| self.notices.failure(error)).ok()
        });
        let path = format!("/apis/batch/v1/namespaces/{namespace}/jobs");
        let started = match self.api.call("POST", &path, Some(&manifest), CALL_LIMIT) {
            // The name is ours, so a conflict is with an earlier try whose answer was lost.
            Ok(reply) if reply.status.is_success() || reply.status == 409 => {
                self.await_answer(&job, stop)
            }
            Ok(reply) if !reply.status.is_server_error() => {
                self.forget(&job);
                return Err(self.refusal(&reply));
            }
            Ok(reply) => Err(self.refusal(&reply)),
            Err(error) => Err(error.into()),
        };
        let (pod, connection) = started.inspect_err(|_| self.remove(&job))?;
        let launched = Launched {
            job,
            pod,
            deadline,
            _record: held,
        };
        Ok((launched, connection))
    }

    fn refusal(&self, reply: &Response) -> Error {
        let why = server_message(reply);
        if reply.status == 404 && reply.json_or_null()["details"]["kind"] == "namespaces" {
            return Error::settings(
                format!("the namespace {} does not exist", self.namespace),
                "name one that does with --namespace",
            );
        }
        let error = Cause::Admission.error(format!("the cluster refuses the relay's Job: {why}"));
        if why.contains("Invalid value") || why.contains("Required value") {
            return error.with_help("correct the flag that sets that field");
        }
        error
    }

    fn await_answer(&self, job: &str, stop: &AtomicBool) -> Result<(String, Connection)> {
        let start = Instant::now();
        let (mut running_since, mut has_had_pod) = (None, false);
        loop {
            if stop.load(Ordering::SeqCst) {
                return Err(Cause::Stopped.error("interrupted before the relay was ready"));
            }
            self.check_time()?;
            let pod = self.pod_of(job)?;
            let name = pod
                .as_ref()
                .and_then(|pod| pod["metadata"]["name"].as_str());
            let progress = match &pod {
                Some(pod) => progress::of_pod(pod),
                None if has_had_pod => return Err(progress::deleted()),
                None => progress::of_job(&self.events_of(job)?),
            };
            has_had_pod |= pod.is_some();
            match (progress, name.unwrap_or(job)) {
                (Progress::Failed(error), _) => return Err(error),
                (Progress::Running, name) => match self.dial(name) {
                    Ok(connection) => return Ok((name.to_owned(), connection)),
                    // The container runs a moment before the relay listens.
                    Err(error) if error.cause() == Cause::PortForward => {
                        if running_since.get_or_insert_with(Instant::now).elapsed() > ANSWER_LIMIT {
                            return Err(error);
                        }
                    }
                    Err(error) => return Err(error),
                },
                (Progress::Waiting(error), name) if start.elapsed() >= self.start_timeout => {
                    return Err(self.too_slow(&error, name));
                }
                (Progress::Waiting(error), _) if error.cause() == Cause::Unschedulable => {
                    self.notices.progress(format!("waiting: {error}"));
                }
                (Progress::Waiting(_), _) => {}
            }
            let pause = start.elapsed() / 10;
            thread::sleep(pause.clamp(Duration::from_millis(100), Duration::from_secs(1)));
        }
    }

    fn too_slow(&self, state: &Error, object: &str) -> Error {
        let events = self.events_of(object).ok();
        let warning = events
            .filter(|_| state.cause() == Cause::Pod)
            .and_then(|events| progress::last_warning(&events))
            .map_or_else(String::new, |warning| format!(": {warning}"));
        let seconds = self.start_timeout.as_secs();
        let what = format!("after {seconds} s, {state}{warning}");
        state.cause().error(what).with_help(state.help())
    }

    pub(super) fn dial(&self, pod: &str) -> Result<Connection> {
        let stream = PortForward::open(&self.api, &self.namespace, pod, &self.needs_websocket)?;
        Connection::authenticate(stream, &self.key)
    }

    /// Why a relay has stopped, or `None` if it is still running.
    pub(super) fn why_stopped(&self, relay: &Launched) -> Result<Option<Error>> {
        if relay.deadline <= Timestamp::now() {
            return Ok(Some(Cause::Expired.error("it has reached its --ttl")));
        }
        let pod = self.pod_of(&relay.job)?;
        Ok(match pod.as_ref().map(progress::of_pod) {
            Some(Progress::Running) => None,
            Some(Progress::Waiting(error) | Progress::Failed(error)) => Some(error),
            None => Some(progress::deleted()),
        })
    }

    fn pod_of(&self, job: &str) -> Result<Option<Json>> {
        let mut pods = self.list(&format!("pods?labelSelector={OWN_LABEL}%3D{job}"))?;
        Ok(pods.pointer_mut("/items/0").map(Json::take))
    }

    fn events_of(&self, name: &str) -> Result<Json> {
        self.list(&format!(
            "events?fieldSelector=involvedObject.name%3D{name}"
        ))
    }

    fn list(&self, query: &str) -> Result<Json> {
        let path = format!("/api/v1/namespaces/{}/{query}", self.namespace);
        match self.api.call("GET", &path, None, CALL_LIMIT)? {
            reply if reply.status == 200 => Ok(reply.json_or_null()),
            reply => Err(failure("cannot read the relay's status", &reply)),
        }
    }

    pub(super) fn remove(&self, job: &str) {
        match remove_job(&self.api, &self.namespace, job) {
            Ok(_) => self.forget(job),
            Err(error) => {
                let error = error.context(format_args!("the relay {job} was not removed"));
                let help = "it ends by itself, at its deadline at the latest; `tflatch lease reap` tries again";
                self.notices.failure(&error.with_help(help));
            }
        }
    }

    fn forget(&self, job: &str) {
        if let Some(Err(error)) = self.records.as_ref().map(|records| records.forget(job)) {
            self.notices.failure(&error);
        }
    }
}

/// Deletes a relay's Job and, with it, its pod. It is `false` if the Job was gone already.
pub(crate) fn remove_job(api: &Api, namespace: &str, job: &str) -> Result<bool> {
    let path = format!("/apis/batch/v1/namespaces/{namespace}/jobs/{job}");
    // By default a Job's pods would be left running.
    let options =
        json!({"kind": "DeleteOptions", "apiVersion": "v1", "propagationPolicy": "Background"});
    let reply = api.call("DELETE", &path, Some(&options), REMOVAL_LIMIT)?;
    match reply.status.as_u16() {
        200..300 => Ok(true),
        404 if reply.json_or_null()["reason"] == "NotFound" => Ok(false),
        _ => Err(failure("cannot delete the Job", &reply)),
    }
}

pub(crate) fn from_now(length: Duration) -> Timestamp {
    Timestamp::now()
        .checked_add(length)
        .unwrap_or(Timestamp::MAX)
}

fn failure(action: &str, reply: &Response) -> Error {
    let cause = if reply.status == 403 {
        Cause::Permission
    } else {
        Cause::Cluster
    };
    cause.error(format!("{action}: {}", server_message(reply)))
}

/// The server's own explanation of an error.
pub(super) fn server_message(reply: &Response) -> String {
    match reply.json_or_null()["message"].as_str() {
        Some(words) => words.split_whitespace().collect::<Vec<_>>().join(" "),
        None => format!(
            "it answered {} without a Kubernetes status message",
            reply.status.as_u16()
        ),
    }
}
