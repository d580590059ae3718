//! Validates tflatch's calls to the firewalls' APIs, and the fakes' replies, against the models in
//! the vendors' SDKs. The client and the fakes have the same authors, and the models do not.

mod decode;
mod model;
mod validate;

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use self::model::{Model, Operation, Shape};
use self::validate::{Encoding, Validator};
use crate::{Exchange, Request, Response};

const RESOURCE_MANAGER: &str = "management.azure.com";

/// Every distinct way in which the exchanges, oldest first, depart from the models.
pub fn api_violations(exchanges: &[Exchange]) -> BTreeSet<String> {
    let (mut found, mut links) = (BTreeSet::new(), HashMap::<String, Link>::new());
    for Exchange { request, response } in exchanges {
        let url = format!("https://{}{}", request.host, request.target());
        let link = links.get(&url).filter(|_| request.method == "GET").copied();
        let first_request = match link {
            // Azure's SDKs have no model of the status of a long-running operation.
            Some(Link::Status) => continue,
            Some(Link::NextPage(first_request)) => first_request,
            None => request,
        };
        let Some(api) = api_of(first_request) else {
            continue;
        };
        match validate(&api, first_request, response) {
            Ok(violations) => found.extend(violations),
            Err(why) => drop(found.insert(format!("{} {url}: {why}", request.method))),
        }
        for header in ["azure-asyncoperation", "location"] {
            let status = response.header(header).filter(|status| *status != url);
            links.extend(status.map(|status| (status.to_owned(), Link::Status)));
        }
        if let Some(url) = response.value()["nextLink"].as_str() {
            links.insert(url.into(), Link::NextPage(first_request));
        }
    }
    found
}

/// A URL that Resource Manager gave in a reply, for the client to follow as it is.
#[derive(Clone, Copy)]
enum Link<'a> {
    Status,
    NextPage(&'a Request),
}

/// The name of the model that covers a request, if tflatch sent it to a firewall's API.
pub(crate) fn api_of(request: &Request) -> Option<String> {
    if !request.header("user-agent")?.starts_with("tflatch/") {
        return None;
    }
    if request.host != RESOURCE_MANAGER {
        let (service, domain) = request.host.split_once('.')?;
        let is_firewall = match service {
            "ec2" | "eks" => domain.ends_with("amazonaws.com"),
            "container" | "sqladmin" => domain == "googleapis.com",
            _ => false,
        };
        return is_firewall.then(|| service.to_owned());
    }
    match &request.segments()[..] {
        // These serve `whoami` and authentication, and use other versions of the APIs.
        ["metadata", "endpoints"]
        | ["subscriptions", _]
        | [
            ..,
            "listKeys" | "listClusterAdminCredential" | "listClusterUserCredential",
        ] => None,
        segments => {
            let provider = segments.windows(2).rfind(|pair| pair[0] == "providers");
            Some(provider.map_or("microsoft.resources".into(), |pair| pair[1].to_lowercase()))
        }
    }
}

fn validate(api: &str, request: &Request, response: &Response) -> Result<Vec<String>, String> {
    let model = Model::of(api)?;
    let action = (api == "ec2").then(|| request.parameter("Action").unwrap_or_default());
    let operation = model.operation(request, action.as_deref());
    let call = Call {
        model: &model,
        operation: operation.ok_or("no such operation in the model")?,
        is_ec2: action.is_some(),
    };
    let violations = [call.request(request), call.reply(response)].concat();
    let located = |violation| format!("{api} {}: {violation}", call.operation.name);
    Ok(violations.into_iter().map(located).collect())
}

struct Call<'a> {
    model: &'a Model,
    operation: &'a Operation,
    is_ec2: bool,
}

impl Call<'_> {
    fn request(&self, request: &Request) -> Vec<String> {
        let validator = |encoding| Validator {
            model: self.model,
            is_request: true,
            encoding,
        };
        let Operation {
            parameters, body, ..
        } = self.operation;
        let text = validator(Encoding::Text);
        if self.is_ec2 {
            return text.violations(&decode::form(&request.body), parameters, "request");
        }
        let mut found = text.violations(&decode::query(&request.query), parameters, "query");
        match body {
            Some(shape) => {
                found.extend(validator(Encoding::Json).violations(
                    &request.json(),
                    shape,
                    "request",
                ));
            }
            None if request.body.is_empty() => {}
            None => found.push("the request has a body, and the model has none".into()),
        }
        found
    }

    fn reply(&self, response: &Response) -> Vec<String> {
        let (status, operation) = (response.status, self.operation);
        if !response.is_success() {
            return self.error(response);
        }
        if !operation.statuses.contains(&status) {
            let statuses = &operation.statuses;
            return vec![format!("the status is {status}, not one of {statuses:?}")];
        }
        // The models do not describe the body of a 202 or a 204.
        let Some(shape) = operation.reply.as_ref().filter(|_| status < 202) else {
            return Vec::new();
        };
        if !self.is_ec2 {
            return self.reply_body(&response.value(), shape, Encoding::Json);
        }
        let root = format!("{}Response", operation.name);
        match decode::xml(&response.text(), &root) {
            Some(body) => self.reply_body(&body, shape, Encoding::Text),
            None => vec![format!("reply is not a <{root}> document")],
        }
    }

    /// The models leave out Google's and EC2's errors, and those that all of AWS shares.
    fn error(&self, response: &Response) -> Vec<String> {
        let (status, body) = (response.status, response.value());
        let name = response.header("x-amzn-errortype").unwrap_or_default();
        let shape = match self.model.errors.get(name) {
            Some(error) if error.status != status => {
                return vec![format!("{name} has status {status}, not {}", error.status)];
            }
            Some(error) => Some(&error.shape),
            None => self.operation.error.as_ref(),
        };
        // A lost reply, or a proxy's error page, is not the API's.
        let shape = shape.filter(|_| !body.is_null());
        shape.map_or_else(Vec::new, |shape| {
            self.reply_body(&body, shape, Encoding::Json)
        })
    }

    fn reply_body(&self, body: &Value, shape: &Shape, encoding: Encoding) -> Vec<String> {
        let validator = Validator {
            model: self.model,
            is_request: false,
            encoding,
        };
        validator.violations(body, shape, "reply")
    }
}
