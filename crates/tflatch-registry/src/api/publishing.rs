//! Uploads, by address or as files.

use axum_core::response::IntoResponse;
use serde_json::json;
use tflatch_catalog::registry::Code;
use tflatch_registry_api::names::platform_of;
use tflatch_registry_api::wire::{ModuleUpload, UNCHANGED_HEADER, field};
use tflatch_report::quoted;

use super::form::{Field, Form};
use super::{Call, Reply, reply};
use crate::access::Action;
use crate::catalog::{Recorded, Release};
use crate::failure::{Because, Failure, Result};
use crate::fetch::Fetched;
use crate::ingest::{self, Accepted, Draft, Origin};
use crate::settings::Limit;

const PROVIDER_FORM: &str = "send the files `shasums`, `signature` and one `archive` for each platform, or use `tflatch publish`";

pub(super) fn fetch_module(call: &mut Call) -> Result<Reply> {
    let (registry, release) = (&call.site.registry, new_release(call)?);
    let ModuleUpload {
        download_url,
        headers,
    } = call.json()?;
    let job = registry.fetcher.start_job(&release, &headers)?;
    ingest::module(
        registry,
        &release,
        &job.module(&download_url)?,
        Origin::Upload,
    )
    .map(acknowledge)
}

pub(super) fn receive_module(call: &mut Call) -> Result<Reply> {
    let (registry, release) = (&call.site.registry, new_release(call)?);
    let (mut form, mut archive, mut may_be_wrapped) = (Form::of(call)?, None, true);
    while let Some(Field { name, content, .. }) = form.next(|_| registry.limits.module())? {
        may_be_wrapped &= name != field::UNWRAPPED;
        if name == field::MODULE && archive.replace(content).is_some() {
            return Err(Code::MalformedForm.because("the form has two files in `module`"));
        }
    }
    let fetched = Fetched {
        archive: archive.ok_or_else(|| lacks(field::MODULE))?,
        subdir: None,
        may_be_wrapped,
    };
    ingest::module(registry, &release, &fetched, Origin::Upload).map(acknowledge)
}

pub(super) fn fetch_provider(call: &mut Call) -> Result<Reply> {
    let (registry, release) = (&call.site.registry, new_release(call)?);
    ingest::fetch_provider(registry, &release, &call.json()?, Origin::Upload).map(acknowledge)
}

pub(super) fn receive_provider(call: &mut Call) -> Result<Reply> {
    let (registry, release) = (&call.site.registry, new_release(call)?);
    let limit_of = |name: &str| match name {
        field::ARCHIVE => registry.limits.provider(),
        _ => Limit::SMALL,
    };
    let (mut shasums, mut signature) = (None, None);
    let (mut protocols, mut archives) = (Vec::new(), Vec::new());
    let mut form = Form::of(call)?;
    while let Some(part) = form.next(limit_of).map_err(of_provider)? {
        match &*part.name {
            field::SHASUMS => shasums = Some(part.content),
            field::SIGNATURE => signature = Some(part.content),
            field::ARCHIVE => archives.push(part),
            field::PROTOCOLS => {
                let text = String::from_utf8_lossy(&part.content.bytes()?).into_owned();
                protocols.extend(text.split(',').map(str::to_owned));
            }
            _ => {}
        }
    }
    let shasums = shasums.ok_or_else(|| of_provider(lacks(field::SHASUMS)))?;
    let signature = signature.ok_or_else(|| of_provider(lacks(field::SIGNATURE)))?;
    let mut draft = Draft::new(registry, &release, &protocols, shasums, &signature)?;
    for Field {
        file_name, content, ..
    } in archives
    {
        let (os, arch) = platform_of(&file_name).ok_or_else(|| {
            let why = "does not end in _OS_ARCH.zip";
            of_provider(Code::MalformedForm.because(format!("the archive `{file_name}` {why}")))
        })?;
        draft.add(os, arch, content)?;
    }
    draft.publish(Origin::Upload).map(acknowledge)
}

/// All that can be refused before a byte of the body is read.
fn new_release(call: &Call) -> Result<Release> {
    let release = call.release_to(Action::Create)?;
    call.catalog().namespace(&release.address.namespace)?;
    Ok(release)
}

fn lacks(name: &str) -> Failure {
    Code::MalformedForm.because(format!("the form has no field `{name}`"))
}

fn of_provider(failure: Failure) -> Failure {
    match failure.code {
        Code::MalformedForm => failure.with_fix(PROVIDER_FORM),
        _ => failure,
    }
}

fn acknowledge(accepted: Accepted) -> Reply {
    let Accepted {
        recorded,
        warnings,
        exposure,
    } = accepted;
    let warnings: Vec<_> = warnings
        .iter()
        .map(|it| quoted(it))
        .chain(exposure)
        .collect();
    let reply = match warnings.as_slice() {
        [] => reply::done(),
        _ => reply::json(&json!({ "errors": [], "warnings": warnings })),
    };
    match recorded {
        Recorded::New => reply,
        Recorded::Unchanged => ([(UNCHANGED_HEADER, "true")], reply).into_response(),
    }
}
