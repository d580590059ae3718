//! Waits for an update that a cloud makes in the background.

use std::time::Duration;

use tflatch_auth::Response;
use tflatch_auth::management::Api;

use super::refusal::retry_after;
use super::remote::{Remote, path_of};
use super::text;
use crate::retry::Retry;
use crate::{Error, Result};

/// How far an update has come.
enum Progress {
    Running,
    Done,
    Failed(String),
}

impl Remote {
    /// Polls an operation to its end. One that cannot be read gets `unseen` to take effect, and is
    /// then left to the next read of the firewall, which waits out a busy resource too.
    pub(crate) fn wait_for(&self, path: &str, unseen: Duration, retry: &Retry) -> Result<()> {
        let progress = match self.api {
            Api::ResourceManager => of_azure,
            Api::Eks | Api::Ec2 => of_eks,
            Api::Gke | Api::CloudSql => of_google,
        };
        retry.run(|| match self.get(path) {
            Err(Error::Cloud(_) | Error::Gone(_)) => retry.pause(unseen),
            // The poll was refused, not the update.
            Err(Error::Busy {
                why, retry_after, ..
            }) => Err(Error::Busy {
                why,
                retry_after,
                was_refused: false,
            }),
            Err(error) => Err(error),
            Ok(reply) => match progress(&reply) {
                Progress::Done => Ok(()),
                Progress::Failed(why) => Err(Error::UpdateFailed(why)),
                Progress::Running => Err(Error::Busy {
                    why: "the update is under way".into(),
                    retry_after: retry_after(&reply),
                    was_refused: false,
                }),
            },
        })
    }
}

/// The path of the operation that Resource Manager began, if it began one.
pub(super) fn azure_operation(reply: &Response) -> Option<String> {
    let link = reply.header("azure-asyncoperation");
    path_of(link.or_else(|| reply.header("location"))?)
}

fn of_azure(reply: &Response) -> Progress {
    let operation = reply.json_or_null();
    let error = &operation["error"];
    match text(&operation["status"]) {
        "Succeeded" => Progress::Done,
        "" if reply.status != 202 => Progress::Done,
        // PostgreSQL may accept a write and only then find a conflict. The next read asks for it again.
        "Failed" if text(&error["code"]).ends_with("Busy") => Progress::Done,
        end @ ("Failed" | "Canceled") => {
            Progress::Failed(error["message"].as_str().unwrap_or(end).to_owned())
        }
        _ => Progress::Running,
    }
}

fn of_eks(reply: &Response) -> Progress {
    let update = &reply.json_or_null()["update"];
    match text(&update["status"]) {
        "InProgress" => Progress::Running,
        end @ ("Failed" | "Cancelled") => Progress::Failed(
            update["errors"][0]["errorMessage"]
                .as_str()
                .unwrap_or(end)
                .to_owned(),
        ),
        _ => Progress::Done,
    }
}

fn of_google(reply: &Response) -> Progress {
    let operation = reply.json_or_null();
    let error = &operation["error"];
    match text(&operation["status"]) {
        "DONE" if error.is_null() => Progress::Done,
        "DONE" => Progress::Failed(
            [&error["message"], &error["errors"][0]["message"]]
                .map(text)
                .concat(),
        ),
        _ => Progress::Running,
    }
}
