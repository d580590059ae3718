//! The vendors' API models reject a bad request or reply, in each cloud's protocol.

use serde_json::{Value, json};
use tflatch_lab::{Exchange, FirewallKind, Lab, RUNNER_ADDRESS, Request, Response, api_violations};

const GROUP: &str = "management.azure.com/subscriptions/1/resourceGroups/lab/providers";
const EKS: &str = "eks.eu-west-1.amazonaws.com/clusters/main";
const GKE: &str = "container.googleapis.com/v1/projects/lab/locations/europe-west1/clusters/main";
const CLOUD_SQL: &str = "sqladmin.googleapis.com/v1/projects/lab/instances/main";

pub(crate) fn a_real_run_is_validated(lab: &Lab) {
    let firewall = lab.firewall(FirewallKind::Storage, "files", &["192.0.2.0/24"]);
    firewall.intercept(|call| {
        let reply = call.answer();
        let mut account = reply.value();
        account["properties"]["networkAcls"]["invented"] = true.into();
        Response::json(reply.status, &account)
    });
    let runner = lab.runner().signed_in_everywhere();
    let (id, ip) = (firewall.id(), RUNNER_ADDRESS.to_string());
    runner
        .tflatch(&["run", "--open", &id, "--ip", &ip, "--", "true"])
        .passes();
    assert_eq!(
        Vec::from_iter(lab.take_api_violations()),
        [
            "storage_accounts_get_properties: reply",
            "storage_accounts_update: reply",
            "storage_accounts_update: request",
        ]
        .map(|place| format!(
            "microsoft.storage {place}.properties.networkAcls.invented is not in the model"
        ))
    );
}

pub(crate) fn azure(_: &Lab) {
    let aks = format!("{GROUP}/Microsoft.ContainerService/managedClusters/main");
    let cluster =
        json!({ "location": "westeurope", "properties": { "addedInALaterApiVersion": 1 } });
    let put = |query, body: &Value| call("PUT", &format!("{aks}?{query}"), body, 200, &cluster);
    let version = "api-version=2025-10-01";
    finds(&[put(version, &cluster)], &[]);
    finds(&[put("", &cluster)], &["query.api-version is required"]);
    finds(
        &[put("api-version=2025-10-02&force=1", &cluster)],
        &[r#"api-version is "2025-10-02""#, "query.force is not in"],
    );
    let pools = json!([{ "name": "system", "count": "1", "mode": "Main" }]);
    finds(
        &[put(
            version,
            &json!({ "properties": { "fqdn": "a", "agentPoolProfiles": pools, "addedLater": 1 } }),
        )],
        &[
            "request.location is required",
            "request.properties.fqdn is read-only",
            "request.properties.addedLater is not in the model",
            "agentPoolProfiles[].count is not an integer",
            r#"agentPoolProfiles[].mode is "Main""#,
        ],
    );

    let vault = format!("{GROUP}/Microsoft.KeyVault/vaults/main?api-version=2026-02-01");
    let none = &Value::Null;
    finds(
        &[
            call("GET", &vault, none, 200, &json!({ "name": "main" })),
            call("GET", &vault, none, 403, &json!({ "error": "no" })),
            call("POST", &vault, none, 200, none),
            call(
                "GET",
                &format!("{GROUP}/Microsoft.Web/sites"),
                none,
                200,
                none,
            ),
        ],
        &[
            "reply.properties is required",
            "reply.error is not an object",
            "no such operation",
            "no model of `microsoft.web`",
        ],
    );
}

pub(crate) fn azure_rules_and_deployments(_: &Lab) {
    let sql = format!("{GROUP}/Microsoft.Sql/servers/db/firewallRules/a?api-version=2025-01-01");
    let postgres = format!(
        "{GROUP}/Microsoft.DBforPostgreSQL/flexibleServers/db/firewallRules/a?api-version=2025-08-01"
    );
    let deployment = format!("{GROUP}/Microsoft.Resources/deployments/a?api-version=2025-04-01");
    let rule = json!({ "id": "a", "properties": { "startIpAddress": "192.0.2.1" } });
    let none = &Value::Null;
    finds(
        &[call("PUT", &sql, &rule, 201, &rule)],
        &["request.id is read-only"],
    );
    finds(
        &[call("PUT", &postgres, &rule, 202, none)],
        &["request.id is read-only", "endIpAddress is required"],
    );
    finds(
        &[
            call(
                "PUT",
                &deployment,
                &json!({ "properties": {} }),
                201,
                &json!({}),
            ),
            call("DELETE", &deployment, none, 200, none),
        ],
        &["properties.mode is required", "the status is 200"],
    );

    let locks = format!(
        "{GROUP}/Microsoft.Sql/servers/db/providers/Microsoft.Authorization/locks?api-version=2020-05-01"
    );
    let lock = json!({ "value": [{ "properties": { "level": "Frozen" } }] });
    finds(
        &[call("GET", &locks, none, 200, &lock)],
        &[r#"level is "Frozen""#],
    );

    let status = format!("{GROUP}/Microsoft.DBforPostgreSQL/locations/a/azureAsyncOperation/1");
    let poll = call("GET", &status, none, 200, &json!({ "status": "Succeeded" }));
    let mut deletion = call("DELETE", &postgres, none, 202, none);
    finds(&[deletion.clone(), poll.clone()], &["no such operation"]);
    deletion.response =
        Response::empty(202).with_header("Azure-AsyncOperation", format!("https://{status}"));
    finds(&[deletion, poll], &[]);

    let (list, next) = (sql.replace("/a?", "?"), format!("{GROUP}/next?page=2"));
    let first_page = json!({ "value": [], "nextLink": format!("https://{next}") });
    finds(
        &[
            call("GET", &list, none, 200, &first_page),
            call("GET", &next, none, 200, &json!({ "value": [1] })),
        ],
        &["reply.value[] is not an object"],
    );
}

pub(crate) fn google(_: &Lab) {
    let endpoints = json!({ "ipEndpointsConfig": { "publicEndpoint": "192.0.2.1" } });
    let update = json!({ "update": { "desiredControlPlaneEndpointsConfig": endpoints } });
    let settings = json!({ "settings": { "settingsVersion": 7 } });
    finds(
        &[
            call("PUT", GKE, &update, 200, &json!({ "status": "RUNNING" })),
            call(
                "PUT",
                GKE,
                &json!({}),
                200,
                &json!({ "status": "FINISHED" }),
            ),
            call(
                "PATCH",
                CLOUD_SQL,
                &settings,
                200,
                &json!({ "error": { "message": "a" } }),
            ),
        ],
        &[
            "publicEndpoint is read-only",
            "request.update is required",
            r#"reply.status is "FINISHED""#,
            "settingsVersion is not a string",
            "reply.error.message is not in the model",
        ],
    );
}

pub(crate) fn eks(_: &Lab) {
    let none = &Value::Null;
    let updates = |query| format!("{EKS}/updates?{query}");
    let update = json!({ "resourcesVpcConfig": { "publicAccessCidrs": "192.0.2.1/32" } });
    let mut refused = call(
        "POST",
        &format!("{EKS}/update-config"),
        &update,
        400,
        &json!({}),
    );
    refused.response = (refused.response).with_header("X-Amzn-ErrorType", "ResourceInUseException");
    finds(
        &[
            call(
                "GET",
                &updates("maxResults=5"),
                none,
                200,
                &json!({ "updateIds": ["a"] }),
            ),
            call(
                "GET",
                &updates("maxResults=all"),
                none,
                200,
                &json!({ "updates": [] }),
            ),
            call("GET", EKS, &json!({}), 200, &json!({})),
            refused,
        ],
        &[
            "query.maxResults is not an integer",
            "reply.updates is not in the model",
            "the request has a body",
            "publicAccessCidrs is not a list",
            "ResourceInUseException has status 400, not 409",
        ],
    );
}

pub(crate) fn ec2(_: &Lab) {
    let post = |form: &str, xml: &str| {
        let mut exchange = call(
            "POST",
            "ec2.eu-west-1.amazonaws.com/",
            &Value::Null,
            0,
            &Value::Null,
        );
        exchange.request.body = format!("Version=2016-11-15&Action={form}").into();
        exchange.response = Response::of(200, "text/xml", xml);
        exchange
    };
    let tags = |set| format!("<DescribeTagsResponse><tagSet>{set}</tagSet></DescribeTagsResponse>");
    finds(
        &[
            post("CreateTags&ResourceId.1=sg-1&Tag.1.Key=a&Tag.1.Value=", ""),
            post(
                "DescribeTags&Filter.1.Name=key&Filter.1.Value.1=a",
                &tags(""),
            ),
            post(
                "DescribeTags&MaxResults=5",
                &tags("<item><key>a</key></item>"),
            ),
        ],
        &[],
    );
    finds(
        &[
            post("CreateTags&Resources.1=sg-1&Tag.0.Key=a", ""),
            post("DescribeTags", &tags("<item><name>a</name></item>")),
            post(
                "AuthorizeSecurityGroupIngress&IpPermissions.1.FromPort=ssh",
                "<Response/>",
            ),
            post("AuthorizeEverything", ""),
        ],
        &[
            "request.Resources is not in the model",
            "request.ResourceId is required",
            "request.Tag is not a list",
            "reply.tagSet[].name is not in the model",
            "IpPermissions[].FromPort is not an integer",
            "reply is not a <AuthorizeSecurityGroupIngressResponse>",
            "no such operation",
        ],
    );
}

/// A call from tflatch to a URL that has no scheme. Null stands for no body.
fn call(method: &str, url: &str, body: &Value, status: u16, reply: &Value) -> Exchange {
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let (host, path) = url.split_at(url.find('/').expect("the URL has a path"));
    let bytes = |json: &Value| {
        if json.is_null() {
            Vec::new()
        } else {
            json.to_string().into()
        }
    };
    Exchange {
        request: Request {
            method: method.into(),
            host: host.into(),
            path: path.into(),
            query: query.into(),
            headers: vec![("User-Agent".into(), "tflatch/1".into())],
            body: bytes(body),
            caller: RUNNER_ADDRESS.into(),
        },
        response: Response::of(status, "application/json", bytes(reply)),
    }
}

/// Asserts that there is one violation for each text, and no other.
#[track_caller]
fn finds(exchanges: &[Exchange], expected: &[&str]) {
    let found = api_violations(exchanges);
    let is_found = |text: &&str| found.iter().any(|violation| violation.contains(text));
    assert!(
        found.len() == expected.len() && expected.iter().all(is_found),
        "expected {expected:#?}, and found {found:#?}"
    );
}
